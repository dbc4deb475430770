"""A simulated power cut, at every point of a job, loses nothing that was shown.

The job is stopped before each write, sync and rename in the store, and the folder is recorded. A
cut may leave any sector of a file as it was at any time since that file's last sync, and any name
as it was at any time since the folder's. A sector that was being written may also hold noise."""

import dataclasses
import os
import random
import shutil
import signal

import pytest

from support.faults import Fault, Job, logged_calls, mappings_in, start_under
from support.program import ROOT

SECTOR = 512
CUTS = int(os.environ.get("REKEY_CUTS", 3))  # at each point


@dataclasses.dataclass
class Moment:
    names: dict  # the inode of each
    contents: dict  # of each inode
    synced: set  # what was synced since the moment before: inodes, or "names"
    shown: str


def record(rekey, command):
    store, files, moments, logged = rekey.folder / "store", {}, [], 0

    def add_moment(calls):
        names = {path.name: path.stat().st_ino for path in store.iterdir()}
        for name, inode in names.items():  # kept open, so that no inode is used twice
            if inode not in files:
                files[inode] = os.open(store / name, os.O_RDONLY)
        earlier = moments[-1].names if moments else {}
        inodes = {f"{store}/{name}": earlier[name] for name in earlier} | {str(store): "names"}
        synced = {inodes.get(path) for sort, path in calls if sort == "sync"}
        contents = {inode: os.pread(file, 1 << 24, 0) for inode, file in files.items()}
        moments.append(Moment(names, contents, synced, rekey.read("shown").decode()))

    with open(rekey.folder / "shown", "wb") as shown:
        add_moment([])
        fault = Fault("write,sync,rename", 1, "step", only="/store")
        process = start_under(rekey, fault, command, stdout=shown)
    flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT
    while os.waitid(os.P_PID, process.pid, flags).si_code == os.CLD_STOPPED:
        calls = logged_calls(rekey)
        add_moment(calls[logged:])
        logged = len(calls)
        process.send_signal(signal.SIGCONT)
    rekey.finish(process)
    add_moment(logged_calls(rekey)[logged:])
    for file in files.values():
        os.close(file)
    return moments


def since_sync(moments, thing):
    """A sync covers what there was when it began."""
    last = max((at for at, moment in enumerate(moments) if thing in moment.synced), default=1)
    return moments[last - 1:]


def surviving_content(moments, inode, chance, tears):
    versions = [moment.contents.get(inode, b"") for moment in since_sync(moments, inode)]
    size, content = len(chance.choice(versions)), b""
    choices = chance.choice([versions, versions, versions[:1], versions[-1:]])
    for at in range(0, size, SECTOR):
        sectors = [version[at:at + SECTOR].ljust(SECTOR, b"\0") for version in choices]
        torn = tears and len(set(sectors)) > 1 and chance.random() < 0.3
        content += chance.randbytes(SECTOR) if torn else chance.choice(sectors)
    return content[:size]


def cut_power(rekey, moments, chance):
    shutil.rmtree(rekey.folder / "store")
    (rekey.folder / "store").mkdir()
    listings = [moment.names for moment in since_sync(moments, "names")]
    for name in sorted(set().union(*listings)):
        inode = chance.choice(listings).get(name)
        if inode:  # format 1 counts on whole sectors
            content = surviving_content(moments, inode, chance, tears=name != "data.mdb")
            rekey.write(f"store/{name}", content)


def after_every_cut(rekey, moments):
    """Yields what had been shown, with the store as a cut left it."""
    chance = random.Random(1)
    for point in range(1, len(moments) + 1):
        for _ in range(CUTS):
            cut_power(rekey, moments[:point], chance)
            yield moments[point - 1].shown


def lines_of(mappings):
    return {f"order,{id},{new}" for id, new in mappings.items()}


def losses(rekey, moments, known):
    for shown in after_every_cut(rekey, moments):
        result = rekey("export", code=None)
        lost = (known | lines_of(mappings_in(shown))) - set(result.stdout.splitlines())
        if lost or result.returncode:
            yield result.stderr


@pytest.mark.parametrize("way", ["-", "library"])
def test_a_job(rekey, way):
    rekey("init")
    known = lines_of(Job(rekey, "-", range(1, 900)).run())
    moments = record(rekey, Job(rekey, way, range(895, 910)).command)
    assert len(mappings_in(moments[-1].shown)) == 15
    assert not list(losses(rekey, moments, known))
    Job(rekey, way, range(1000, 1010)).run()


def test_a_store_that_did_not_sync_would_be_caught(rekey):
    rekey("init")
    moments = record(rekey, Job(rekey, "library", range(1, 9)).command)
    assert any(losses(rekey, [dataclasses.replace(m, synced=set()) for m in moments], set()))


@pytest.mark.slow
def test_an_upgrade(rekey):
    shutil.copytree(ROOT / "tests/stores/format-1", rekey.folder, dirs_exist_ok=True)
    known = set(rekey.read("export.csv").decode().splitlines())
    moments = record(rekey, Job(rekey, "library", range(987654, 987656)).command)
    assert not list(losses(rekey, moments, known))


def test_a_first_init(rekey):
    (rekey.folder / "store").mkdir()
    for shown in after_every_cut(rekey, record(rekey, [rekey.program, "init"])):
        assert shown in ("", rekey("init").stdout)
