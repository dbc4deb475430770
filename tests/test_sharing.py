"""Who may use a store in a folder: containers, and users who may only read it."""

import ctypes
import os
import shutil
import signal
import subprocess

import pytest

from support.faults import Job, mappings_in, start_under
from support.program import ROOT, wait_until

CONTAINED = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]


def test_two_containers_with_one_process_id_work_at_once(rekey):
    if subprocess.run([*CONTAINED, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")
    rekey("init")
    command = rekey.program, "translate", "-", "--id", "order=id", "--keep", "number", "-o", "1.csv"
    first = start_under(rekey, None, [*CONTAINED, *command], stdin=subprocess.PIPE)
    wait_until((rekey.folder / ".1.csv.rekey-part").exists)
    job = Job(rekey, "-", [7, 8])
    shown = job.shown_by(rekey.finish(start_under(rekey, None, [*CONTAINED, *job.command])))
    rekey.finish(first, stdin=b"number,id\n8,8\n9,9\n")
    assert mappings_in(rekey.read("1.csv").decode())[8] == shown[8]


def obey_permissions():
    """Even as root."""
    drop_capability, override_permissions = 24, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_capability, override_permissions):
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("kept", ["format-1", "format-2"])
def test_a_store_that_may_only_be_read(rekey, kept):
    shutil.copytree(ROOT / "tests/stores" / kept, rekey.folder, dirs_exist_ok=True)
    store = rekey.folder / "store"
    before = {path: path.read_bytes() for path in store.iterdir()}
    for path in *before, store:
        path.chmod(0o500)

    def run(*arguments, code=0):
        return rekey(*arguments, code=code, preexec_fn=obey_permissions)

    assert run("export").stdout.encode() == rekey.read("export.csv")
    run("verify")
    run("lookup", "customer", "GUEST")
    ids = "--id", "order=order", "--id", "customer=customer", "--id", "sku=sku"
    translated = run("translate", "source.csv", *ids, "-o", "-").stdout
    assert translated.encode() == rekey.read("translated.csv")
    refusal = run(*Job(rekey, "-", [987654]).command[1:], code=1)
    assert "Permission denied" in refusal.stderr and not mappings_in(refusal.stdout)
    assert {path: path.read_bytes() for path in store.iterdir()} == before
    store.chmod(0o700)
