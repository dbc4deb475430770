"""From format 1 to format 2. REKEY_0_1_0 may name that release's program, to try it as well."""

import os
import shutil
import subprocess

import pytest

from support.faults import Job, at_every_call, start_under
from support.program import ROOT, wait_until

OLD_PROGRAM = os.environ.get("REKEY_0_1_0")
NEW_ORDERS = range(987654, 987657)


@pytest.fixture(autouse=True)
def kept(rekey):
    shutil.copytree(ROOT / "tests/stores/format-1", rekey.folder, dirs_exist_ok=True)
    return set(rekey.read("export.csv").decode().splitlines())


def exported(rekey):
    return set(rekey("export").stdout.splitlines())


def files(rekey):
    return {path.name for path in (rekey.folder / "store").iterdir()}


@pytest.mark.parametrize("way", ["init", "out.csv", "library"])
def test_the_first_write_upgrades(rekey, kept, way):
    before = files(rekey)
    assert exported(rekey) == kept and files(rekey) == before
    identity = rekey.report("stdout.export")["store"]["identity"]
    if way == "init":
        assert "upgrading the store, with 173 mappings" in rekey("init").stderr
    else:
        kept |= {f"order,{id},{new}" for id, new in Job(rekey, way, NEW_ORDERS).run().items()}
    assert files(rekey) == {"mappings", "witness", "data.mdb", "initialised"}
    assert b'{"format":2}' in rekey.read("store/data.mdb")
    assert exported(rekey) == kept
    again = rekey("init")
    assert again.stdout.strip() == identity and "upgrading" not in again.stderr


def test_a_refused_init_does_not_upgrade(rekey):
    before = files(rekey)
    rekey("init", "--expect-store", "another", code=1)
    rekey("init", "--kind", "sku:integer", code=1)
    assert files(rekey) == before


def test_racing_upgrades_make_one_store(rekey, kept):
    job = Job(rekey, "library", NEW_ORDERS)
    results = [rekey.finish(racer) for racer in [job.start() for _ in range(6)]]
    assert len({result.stdout for result in results}) == 1
    assert len(exported(rekey) - kept) == len(NEW_ORDERS) and kept < exported(rekey)


@pytest.mark.parametrize("effect", ["kill", "last"])
def test_a_kill_or_a_full_disk_at_any_moment_loses_nothing(rekey, kept, effect):
    job = Job(rekey, "library", NEW_ORDERS)
    for result in at_every_call(job, "write,sync,rename", effect, only="/store"):
        assert result.returncode != 0 and "damaged" not in result.stderr
        assert kept <= exported(rekey)
        job.recover(job.shown_by(result))
        assert kept < exported(rekey) and "mappings.part" not in files(rekey)


def test_the_notice_is_not_taken_for_a_store(rekey):
    rekey("init")
    for name in "mappings", "witness":
        (rekey.folder / "store" / name).unlink()
        assert "is damaged" in rekey("init", code=1).stderr


def test_a_first_init_that_was_cut_short_is_finished(rekey):
    shutil.rmtree(rekey.folder / "store")
    for name in "data.mdb", "lock.mdb", "tally":
        rekey.write(f"store/{name}", "")
    rekey("init")
    Job(rekey, "-", NEW_ORDERS).run()


@pytest.mark.skipif(not OLD_PROGRAM, reason="REKEY_0_1_0 is not set")
def test_the_old_program_refuses_even_in_mid_run(rekey, kept):
    translate = OLD_PROGRAM, "translate", "-", "--id", "order=id", "-o", "old.csv"
    running = start_under(rekey, None, translate, stdin=subprocess.PIPE)
    wait_until((rekey.folder / ".old.csv.rekey-part").exists)
    rekey("init")
    for command in None, translate, [OLD_PROGRAM, "init"]:
        process = start_under(rekey, None, command, stdin=subprocess.PIPE) if command else running
        assert "from a newer rekey" in rekey.finish(process, 1, stdin=b"id\n987654\n").stderr
    assert exported(rekey) == kept

    rekey("init", "--store", "new")
    rekey.finish(start_under(rekey, None, [OLD_PROGRAM, "init", "--store", "new"]), 1)
