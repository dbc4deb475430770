"""Calls that fail: each gives a clean error, and running again is the recovery."""

import itertools
import resource
import shutil

import pytest

from support.faults import Fault, Job, at_every_call, drafts, has_struck, start_under

slow = pytest.mark.slow


@pytest.fixture
def known(rekey):
    """A store with some mappings, which are the first of those that the jobs below ask for."""
    rekey("init")
    return Job(rekey, "library", range(1, 4)).run()


def assert_clean(rekey, result):
    """A leak, which the sanitizer reports with a code of its own, fails this too."""
    assert result.returncode in (0, 1), result.stderr
    assert result.returncode == 0 or result.stderr.startswith("rekey: ")
    assert not drafts(rekey)


def check_every_call(job, known, sorts, effect):
    """Gives the results of the runs that failed."""
    failures = []
    for result in at_every_call(job, sorts, effect):
        assert_clean(job.rekey, result)
        shown = job.shown_by(result)
        if shown:
            assert known.items() <= job.recover(shown).items()
        if result.returncode == 0:
            job.complete(shown)
        else:
            failures.append(result)
    return failures


@pytest.mark.parametrize("way", ["out.csv", "-", "library"])
@pytest.mark.parametrize("effect", ["fail", pytest.param("last", marks=slow)])
def test_every_write_sync_and_rename_may_fail(rekey, known, way, effect):
    job = Job(rekey, way, range(1, 10))
    for result in at_every_call(job, "write,sync,rename", effect):
        assert_clean(rekey, result)
        assert result.returncode == 1, "a failure was swallowed"
        assert "No space left" in result.stderr or "Input/output error" in result.stderr
        assert known.items() <= job.recover(job.shown_by(result)).items()


@pytest.mark.parametrize(
    "way, effect",
    [
        ("out.csv.gz", "fail"),
        ("library", "fail"),
        pytest.param("-", "fail", marks=slow),
        pytest.param("out.csv", "last", marks=slow),
    ],
)
def test_every_allocation_may_fail(rekey, known, way, effect):
    failures = check_every_call(Job(rekey, way, range(1, 10)), known, "alloc", effect)
    assert len(failures) > 20
    for result in failures:
        assert "memory" in result.stderr or "cannot start a thread" in result.stderr


@pytest.mark.parametrize("way", ["out.csv", "-"])
def test_every_thread_may_be_refused(rekey, known, way):
    assert check_every_call(Job(rekey, way, range(1, 15000)), known, "thread", "fail")


@pytest.mark.parametrize("way", ["out.csv", "library"])
def test_no_uuid_is_made_without_secure_random_bytes(rekey, known, way):
    job = Job(rekey, way, range(1, 10))
    result = rekey.finish(job.start(Fault("random", 1, "last")), 1)
    assert "secure random bytes" in result.stderr
    assert job.shown_by(result).items() <= known.items()
    job.recover(known)


@pytest.mark.parametrize(
    "sorts, effect",
    [
        ("write,sync,random", "fail"),
        ("write,sync", "kill"),
        pytest.param("alloc", "fail", marks=slow),
    ],
)
def test_an_init_that_was_cut_short_can_be_repeated(rekey, sorts, effect):
    for number in itertools.count(1):
        shutil.rmtree(rekey.folder / "store", ignore_errors=True)
        process = start_under(rekey, Fault(sorts, number, effect), [rekey.program, "init"])
        result = rekey.finish(process, code=None)
        if not has_struck(rekey):
            break
        if effect == "fail":
            assert_clean(rekey, result)
        assert result.stdout in ("", rekey("init").stdout)
        Job(rekey, "library", range(1, 2)).run()
    assert number > 3


@pytest.mark.parametrize("way", ["out.csv", "-", "library"])
def test_a_full_disk_under_the_store_shows_no_new_uuid(rekey, known, way):
    job = Job(rekey, way, range(1, 10))
    result = rekey.finish(job.start(Fault("write", 1, "last", only="/store/")), 1)
    assert "store store: cannot write mappings: No space left on device" in result.stderr
    assert job.shown_by(result).items() <= known.items()
    job.recover(known)


def test_a_commit_that_is_written_in_part_is_not_shown(rekey, known):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    job = Job(rekey, "-", range(1, 15000))
    result = rekey.finish(job.start(preexec_fn=limit_file_size), 1)
    assert "store store: " in result.stderr and len(job.shown_by(result)) < 10000
    assert known.items() <= job.recover(job.shown_by(result)).items()


def test_a_failed_run_leaves_the_earlier_output(rekey, known):
    earlier = rekey.write("out.csv", "last night's")
    job = Job(rekey, "out.csv", range(1, 10))
    for sort in "write", "sync", "rename":
        rekey.finish(job.start(Fault(sort, 1, "fail", only="out.csv")), 1)
        assert earlier.read_text() == "last night's" and not drafts(rekey)


def test_stress_removes_its_store_when_the_disk_fills(rekey):
    command = rekey.program, "stress", "--processes", 2, "--workers", 4
    process = start_under(rekey, Fault("write", 9, "last", only="/store/"), command)
    assert "No space left" in rekey.finish(process, 1).stderr
    assert not (rekey.folder / "store").exists()


def test_a_sync_that_fails_in_the_middle_of_a_large_output_is_not_forgotten(rekey, known):
    rekey.write("in.csv", "id,note\n" + f"1,{'x' * 10_000}\n" * 4000)
    command = rekey.program, "translate", "in.csv", "--id", "order=id", "-o", "out.csv"
    result = rekey.finish(start_under(rekey, Fault("sync", 1, "fail", only="out.csv"), command), 1)
    assert "cannot write out.csv: Input/output error" in result.stderr
    assert not (rekey.folder / "out.csv").exists() and not drafts(rekey)
