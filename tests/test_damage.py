"""What a user is told of a store that was damaged, removed or replaced.

tests/unit/test_harms.c tries thousands of harms; these are the ones with a story."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest

from support.faults import Fault, Job, mappings_in
from support.program import wait_until

PAGE = 4096


@pytest.fixture
def job(rekey):
    """One that has run, on a store with two commits of mappings."""
    rekey("init")
    Job(rekey, "-", range(1, 400)).run()
    shutil.copytree(rekey.folder / "store", rekey.folder / "earlier")
    job = Job(rekey, "-", range(1, 900))
    job.known = job.run()
    return job


def test_verify_reads_every_page_that_a_job_could_need(rekey, job):
    sound, newcomer, refusals = rekey.read("store/mappings"), Job(rekey, "-", range(800, 1000)), 0
    witness = rekey.read("store/witness")
    for at in range(0, len(sound), PAGE):
        rekey.write("store/mappings", sound[:at] + bytes(PAGE) + sound[at + PAGE:])
        rekey.write("store/witness", witness)
        shutil.rmtree(rekey.folder / "rekey-work")
        result = rekey("verify", code=None)
        if result.returncode:
            assert result.returncode == 1 and "is damaged" in result.stderr
            refusals += 1
        else:
            newcomer.run()
            job.recover(job.known)
    assert refusals > 5


def test_an_older_file_is_taken_only_on_purpose(rekey, job):
    shutil.copy(rekey.folder / "earlier/mappings", rekey.folder / "store")
    assert "remove the file witness" in rekey("init", code=1).stderr
    (rekey.folder / "store/witness").unlink()
    shutil.rmtree(rekey.folder / "rekey-work")
    assert job.run()[1] == job.known[1]


def test_the_witness_may_be_lost_but_not_the_mappings(rekey, job):
    rekey.write("store/witness", "noise" * 100)
    job.recover(job.known)
    (rekey.folder / "store/witness").unlink()
    Job(rekey, "-", [1000]).run()
    rekey.write("store/mappings", "")
    assert "is damaged" in rekey("init", code=1).stderr
    (rekey.folder / "store/mappings").unlink()
    assert "is damaged" in rekey("init", code=1).stderr


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV])
def test_a_signal_from_outside_is_not_called_damage(rekey, job, number):
    process = Job(rekey, "-", [1000]).start(Fault("sync", 1, "stop", only="mappings"))
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    result = rekey.finish(process, code=None)
    assert result.returncode != 0 and "damaged" not in result.stderr


# ---- A store that goes away under a job ----


@contextlib.contextmanager
def waiting_job(rekey, orders, code):
    """Has the store open throughout the block, and gets its rows only afterwards."""
    options = "--id", "order=id", "--keep", "number", "-o", "out.csv"
    process = rekey.start("translate", "-", *options, stdin=subprocess.PIPE)
    wait_until((rekey.folder / ".out.csv.rekey-part").exists)
    yield
    rows = "number,id\n" + "".join(f"{id},{id}\n" for id in orders)
    result = rekey.finish(process, code, stdin=rows.encode())
    if code:
        assert "while it was in use" in result.stderr and "damaged" not in result.stderr
        assert not (rekey.folder / "out.csv").exists()


def removed(store):
    shutil.rmtree(store)


def replaced_by_a_copy(store):
    shutil.copytree(store.rename(store.with_name("moved")), store)


def given_a_copy_of_its_file(store):
    shutil.copy(store / "mappings", store / "copy")
    (store / "copy").rename(store / "mappings")


def overwritten_by_an_older_copy(store):
    shutil.copytree(store.with_name("earlier"), store, dirs_exist_ok=True)


@pytest.mark.parametrize("orders", [[1], [1, 1000]], ids=["known", "new"])
@pytest.mark.parametrize(
    "event", [removed, replaced_by_a_copy, given_a_copy_of_its_file, overwritten_by_an_older_copy]
)
def test_nothing_is_published_from_a_folder_that_has_gone(rekey, job, event, orders):
    with waiting_job(rekey, orders, code=1):
        event(rekey.folder / "store")


@pytest.mark.parametrize("orders", [[1], [1, 2]], ids=["known", "new"])
def test_nothing_is_published_from_a_table_that_was_made_again(
    rekey, proxy, dynalite, table, orders
):
    Job(rekey, "-", [1]).run()
    with waiting_job(rekey, orders, code=1):
        dynalite.call("DeleteTable", TableName=table)
        rekey("init")


def test_there_is_no_lock_file_to_lose(rekey, job):
    with waiting_job(rekey, [1000, 1001], code=0):
        for path in (rekey.folder / "store").iterdir():
            if path.name != "mappings":
                path.unlink()
        shown = Job(rekey, "-", [1001, 1002]).run()
    assert mappings_in(rekey.read("out.csv").decode())[1001] == shown[1001]
