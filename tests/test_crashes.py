"""Processes that are killed or stopped, and the order in which things reach the disk."""

import os
import random
import signal
import time

import pytest

from support.faults import Fault, Job, at_every_call, logged_calls
from support.program import wait_until

WAYS = ["out.csv", "-", "library"]
KILLS = int(os.environ.get("REKEY_KILLS", 4))  # for each way; scripts/stress asks for more


@pytest.fixture(autouse=True)
def store(rekey):
    rekey("init")


@pytest.mark.parametrize("way", WAYS)
def test_a_kill_at_any_write_sync_or_rename_loses_nothing_shown(rekey, way):
    job = Job(rekey, way, range(1, 10))
    for result in at_every_call(job, "write,sync,rename", "kill"):
        assert result.returncode == -signal.SIGKILL
        job.recover(job.shown_by(result))


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_a_kill_at_a_random_moment_loses_nothing_shown(rekey, way):
    """A service maps the same orders meanwhile, and must be neither held up nor contradicted."""
    chance = random.Random(way)
    size = 400 if way == "library" else 40_000
    started = time.monotonic()
    earliest = Job(rekey, way, range(1, size))
    first_mappings = earliest.run()
    window, kills, first = time.monotonic() - started, 0, size
    while kills < KILLS:
        job = Job(rekey, way, range(first, first + size))
        service = Job(rekey, "library", range(first + 100, first + 200))
        (rekey.folder / "out.csv").unlink(missing_ok=True)
        with open(rekey.folder / "shown", "wb") as shown:
            victim, bystander = job.start(stdout=shown), service.start()
        time.sleep(chance.uniform(0, window))
        victim.kill()
        result = rekey.finish(victim, code=None)
        result.stdout = rekey.read("shown").decode()
        assert result.returncode in (0, -signal.SIGKILL), result.stderr

        seen_by_service = service.complete(service.shown_by(rekey.finish(bystander)))
        assert seen_by_service.items() <= job.recover(job.shown_by(result)).items()
        kills += result.returncode != 0
        window *= 1.1 if result.returncode else 0.7  # keeps most kills within the run
        first += size
    assert earliest.run() == first_mappings


# A kill keeps the page cache, and so would hide a missing sync. These tests read the order itself,
# with every sync made slow so that anything which does not wait for one overtakes it.


def calls_with_slow_syncs(rekey, way, orders):
    rekey.finish(Job(rekey, way, orders).start(Fault("sync", 1, "drag")))
    return [(sort, os.path.basename(path)) for sort, path in logged_calls(rekey)]


COMMIT = [("write", "mappings"), ("sync", "mappings")] * 2  # the pages, and then their root


def without_repeats(calls):
    return [call for at, call in enumerate(calls) if calls[at - 1:at] != [call]]


def test_a_file_is_renamed_after_the_store_and_itself_are_synced(rekey):
    calls = calls_with_slow_syncs(rekey, "out.csv", range(1, 100))
    rename = calls.index(("rename", "out.csv"))
    assert without_repeats([call for call in calls[:rename] if call[1] == "mappings"]) == COMMIT
    assert calls[rename - 1] == ("sync", ".out.csv.rekey-part")
    assert calls[rename + 1] == ("sync", rekey.folder.name)
    assert not {"mappings", ".out.csv.rekey-part"} & {path for _, path in calls[rename:]}


@pytest.mark.parametrize("way, commits", [("-", 1), ("library", 2)])
def test_no_byte_goes_to_a_pipe_before_the_store_is_synced(rekey, way, commits):
    calls = calls_with_slow_syncs(rekey, way, range(1, 8))
    calls = [(sort, path.partition(":")[0]) for sort, path in calls]
    relevant = [call for call in calls if call[1] in ("mappings", "pipe") and call[0] != "struck"]
    assert without_repeats(relevant) == [*COMMIT, ("write", "pipe")] * commits


# ---- The write lock ----


def stopped_in_a_commit(rekey):
    holder = Job(rekey, "held.csv", range(100, 200))
    process = holder.start(Fault("sync", 1, "stop", only="mappings"))
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    return holder, process


def test_a_stopped_writer_makes_others_try_later(rekey):
    reader = Job(rekey, "known.csv", range(1, 10))
    known = reader.run()
    holder, process = stopped_in_a_commit(rekey)
    assert reader.run() == known

    waiter = Job(rekey, "out.csv", range(150, 250))
    said = rekey(*waiter.command[1:], "--retry-for", 0.2, code=75).stderr
    assert "stayed locked" in said and not waiter.output.exists()

    process.send_signal(signal.SIGCONT)
    shown = holder.shown_by(rekey.finish(process))
    waiter.recover({id: uuid for id, uuid in shown.items() if id >= 150})


def test_a_writer_killed_in_a_commit_blocks_nobody(rekey):
    holder, process = stopped_in_a_commit(rekey)
    waiter = Job(rekey, "out.csv", range(100, 200))
    waiting = waiter.start()
    wait_until((rekey.folder / ".out.csv.rekey-part").exists)  # so it has the store open
    process.kill()
    holder.recover(waiter.complete(waiter.shown_by(rekey.finish(waiting))))
