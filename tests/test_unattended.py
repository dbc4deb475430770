"""What a run from cron meets: other runs, signals, moving files and full disks."""

import json
import os
import re
import resource
import select
import signal
import socket

import pytest

from support.exports import BOTH, ORDER, is_known, masked, orders, refuse, run_script, translate
from support.program import BUILD, PATIENCE, wait_until
from support.proxy import only, throttle

LARGE = orders(range(1, 20_001))  # its translation fills any pipe


@pytest.fixture(autouse=True)
def identity(rekey):
    return rekey("init").stdout.strip()


def start_holding(rekey, *options):
    """A run that has locked out.csv, and waits for standard input."""
    process = rekey.start("translate", "-", *ORDER, "-o", "out.csv", *options)
    draft = rekey.folder / ".out.csv.rekey-part"
    wait_until(lambda: draft.exists() and is_locked(draft))
    return process


def is_locked(path):
    with open("/proc/locks") as locks:
        return re.search(rf"WRITE .*:{path.stat().st_ino} ", locks.read())


def await_output(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]


def outputs(rekey):
    return {path.name: path.read_bytes() for path in rekey.folder.glob("*out.csv*")}


# ---- Locks ----


def test_a_second_run_gives_way_and_leaves_the_report_to_the_first(rekey):
    first = start_holding(rekey, "--metrics", "m.prom")
    stderr = translate(rekey, orders([2]), "--metrics", "m.prom", code=75).stderr
    assert "another run is writing out.csv" in stderr
    translate(rekey, orders([2]), "--store", "mistyped", code=1)
    assert "1 would be created" in translate(rekey, orders([2]), "--dry-run").stderr
    assert not list(rekey.folder.glob("rekey-work/*")) and not list(rekey.folder.glob("*.prom"))

    rekey.finish(first, stdin=b"id\n1\n")
    assert rekey.report("out.csv")["files"][0]["input"] == "-"
    assert list(outputs(rekey)) == ["out.csv"] and not is_known(rekey, 2)


def test_the_lock_is_on_the_output_whatever_its_name_and_the_work_folder(rekey):
    start_holding(rekey)
    (rekey.folder / "here").symlink_to(".")
    rekey("translate", "absent.csv", *ORDER, "-o", "here/out.csv", "--work-dir", "own", code=75)
    assert "another run" in json.loads(rekey.read("own/out.csv.report.json"))["error"]


def test_the_kernel_releases_the_lock_of_a_killed_run(rekey):
    first = start_holding(rekey)
    first.kill()
    first.wait()
    translate(rekey, orders([1]))
    assert list(outputs(rekey)) == ["out.csv"]


def test_a_failure_beats_a_held_output_which_beats_rejects(rekey):
    start_holding(rekey)
    rekey.write("in/out.csv", orders([1]))
    rekey.write("in/rejects.csv", orders([1]) + b"2\n")
    command = "translate", *ORDER, "--out-dir", ".", "--max-rejects", "1", "in/rejects.csv"
    rekey(*command, code=3)
    rekey(*command, "in/out.csv", code=75)
    rekey(*command, "in/out.csv", "in/absent.csv", code=1)


@pytest.mark.parametrize("waits_for", ["input", "output"])
def test_a_run_that_waits_holds_up_no_other(rekey, waits_for):
    content = LARGE if waits_for == "output" else orders(range(1, 601))
    rekey.write("waiting.csv", content)
    name = "waiting.csv" if waits_for == "output" else "-"
    waiting = rekey.start("translate", name, *ORDER, "-o", "-")
    if waits_for == "input":
        waiting.stdin.write(content)
        waiting.stdin.flush()
    await_output(waiting)
    translate(rekey, content + b"777777,1,x\n")
    assert waiting.poll() is None
    assert rekey.read("out.csv").startswith(rekey.finish(waiting).stdout.encode())


# ---- Signals ----


def interrupt(rekey, process, number, output_name):
    """Leaves the pipes alone, so that only the signal can end the run."""
    process.send_signal(number)
    assert process.wait(PATIENCE) == -number
    report = rekey.report(output_name)
    assert report["status"] == "interrupted" and f"signal {number.value}" in report["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("sent", [b"", LARGE], ids=["at the start", "part-way"])
def test_a_signal_ends_a_wait_for_input(rekey, number, sent):
    rekey.write("out.csv", "earlier")
    process = start_holding(rekey)
    process.stdin.write(sent)
    process.stdin.flush()
    interrupt(rekey, process, number, "out.csv")
    assert outputs(rekey) == {"out.csv": b"earlier"}


@pytest.mark.parametrize("channel", ["pipe", "socket"])
def test_a_signal_ends_a_wait_for_output(rekey, channel):
    rekey.write("in.csv", LARGE)
    ends = os.pipe() if channel == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(ends[0], "rb") as ours, open(ends[1], "wb") as theirs:
        process = rekey.start("translate", "in.csv", *ORDER, "-o", "-", stdout=theirs)
        ours.read(1)
        interrupt(rekey, process, signal.SIGTERM, "stdout")


@pytest.mark.parametrize("pipe", ["in.csv", "out.csv"])
def test_a_signal_ends_a_wait_for_the_other_end_of_a_named_pipe(rekey, pipe):
    os.mkfifo(rekey.folder / pipe)
    process = rekey.start("translate", "in.csv", *ORDER, "-o", "out.csv")
    wait_until((rekey.folder / "rekey-work").exists)
    interrupt(rekey, process, signal.SIGINT, "out.csv")


def test_a_signal_ends_a_wait_for_the_store(rekey, connect, dynalite):
    proxy = connect(dynalite)
    rekey("init")
    proxy.reset()
    proxy.hook = only("PutItem", throttle)
    rekey.write("in.csv", orders([1]))
    process = rekey.start("translate", "in.csv", *ORDER, "-o", "out.csv")
    wait_until(lambda: proxy.counts["PutItem"])
    interrupt(rekey, process, signal.SIGTERM, "out.csv")
    assert not outputs(rekey)


# ---- Files that change, and writes that fail ----


def append_a_row(path):
    with open(path, "ab") as file:
        file.write(b"2,3,x\n")


def rewrite_in_place(path):
    with open(path, "r+b") as file:
        file.write(b"ID")
    os.utime(path, (1, 1))


@pytest.mark.parametrize("change", [append_a_row, rewrite_in_place])
def test_a_file_that_changes_while_it_is_read_fails(rekey, change):
    path = rekey.write("in.csv", orders(range(1, 1001), "x" * 20_000))  # more than is held back
    process = rekey.start("translate", "in.csv", *ORDER, "-o", "-", "--threads", "1")
    await_output(process)
    change(path)
    assert "changed while it was being read" in rekey.finish(process, 1).stderr


def test_so_does_one_that_grows_while_its_last_ids_are_claimed(rekey, connect, dynalite):
    proxy = connect(dynalite)
    rekey("init")
    proxy.hook = only("PutItem", lambda c: append_a_row(rekey.folder / "in.csv") or c.forward())
    assert "in.csv: the file changed" in refuse(rekey, orders([1]))


def test_a_closed_pipe_is_a_failure_with_a_report(rekey):
    rekey.write("in.csv", LARGE)
    process = rekey.start("translate", "in.csv", *ORDER, "-o", "-")
    await_output(process)
    process.stdout.close()
    assert process.wait(PATIENCE) == 1
    assert b"cannot write standard output: Broken pipe" in process.stderr.read()
    assert rekey.report("stdout")["status"] == "failed"


def test_a_full_device_is_a_failure(rekey):
    rekey.write("in.csv", orders([1]))
    with open("/dev/full", "wb") as full:
        for command in ("translate", "in.csv", *ORDER, "-o", "-"), ("init",):
            assert "No space left" in rekey(*command, stdout=full, code=1).stderr


@pytest.mark.parametrize(
    "ids, says",
    [([1] * 10_000, "cannot write out.csv"), (range(1, 5001), "")],
    ids=["the output", "the store too"],
)
def test_a_file_size_limit_leaves_the_earlier_output_and_a_rerun_recovers(rekey, ids, says):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    rekey.write("out.csv", "earlier")
    stderr = translate(rekey, orders(ids), code=1, preexec_fn=limit).stderr
    assert "File too large" in stderr and says in stderr
    assert outputs(rekey) == {"out.csv": b"earlier"}
    assert rekey.report("out.csv")["status"] == "failed"
    translate(rekey, orders(ids))


def test_closed_standard_streams_are_not_handed_to_the_store_or_the_output(rekey):
    content = b"id\n1\nx\n"
    translate(rekey, content, "--max-rejects", "1", code=3, preexec_fn=lambda: os.closerange(0, 3))
    assert masked(rekey.read("out.csv")) == b"id\n<1>\n" and is_known(rekey, 1)


# ---- --quiet, --expect-store and --metrics ----


def test_quiet_speaks_only_when_there_is_something_to_see(rekey):
    result = translate(rekey, orders([1]), "--quiet")
    assert (result.stdout, result.stderr) == ("", "")
    stderr = translate(rekey, orders([1]) + b"2\n", "-q", "--max-rejects", "1", code=3).stderr
    assert "in.csv:4: " in stderr and "1 rejected" in stderr


def test_another_store_than_the_expected_one_fails(rekey, identity):
    other = rekey("init", "--store", "other").stdout.strip()
    stderr = refuse(rekey, orders([1]), "--expect-store", other)
    assert identity in stderr and other in stderr and not is_known(rekey, 1)
    translate(rekey, orders([1]), "--expect-store", identity)


def metrics(rekey, name="m.prom"):
    """Also checks the format: each sample follows the declaration of its type."""
    samples, declared = {}, None
    for line in rekey.read(name).decode().splitlines():
        if line.startswith("# TYPE "):
            declared = line.split()[2]
        elif not line.startswith("# HELP "):
            sample = re.fullmatch(r'(\w+)\{name="[\w.-]+"(?:,\w+="(\w+)")?\} ([\d.e+-]+)', line)
            assert sample[1] == declared
            samples[" ".join(filter(None, sample.groups()[:2]))] = float(sample[3])
    return samples


def test_metrics_keep_the_last_success_through_a_failure(rekey):
    success = "rekey_last_success_timestamp_seconds"
    refuse(rekey, "", "--metrics", "m.prom")
    assert metrics(rekey)[success] == 0

    translate(rekey, orders([1, 2]), "--metrics", "m.prom", ids=BOTH)
    figures = metrics(rekey)
    assert figures[success] == figures["rekey_last_run_timestamp_seconds"] > 0
    assert figures["rekey_duration_seconds"] == rekey.report("out.csv")["seconds"]
    assert (figures["rekey_rows written"], figures["rekey_ids_created order"]) == (4, 2)

    rekey.write("m.prom", rekey.read("m.prom").replace(b" %d\n" % figures[success], b" 1234\n"))
    translate(rekey, orders([3]), "--metrics", "m.prom", "--dry-run")
    translate(rekey, orders([3]), "--metrics", "m.prom", "--store", "mistyped", code=1)
    assert (metrics(rekey)[success], metrics(rekey)["rekey_exit_code"]) == (1234, 1)


def test_a_collector_never_sees_half_a_file(rekey):
    name = 'a "b"\\.prom'
    translate(rekey, orders([1]), "--metrics", name)
    with open(rekey.folder / name, "rb") as opened_earlier:
        earlier = rekey.read(name)
        translate(rekey, orders([1, 2]), "--metrics", name)
        assert opened_earlier.read() == earlier
    assert metrics(rekey, name)["rekey_rows read"] == 4


def test_metrics_that_cannot_be_written_are_a_failure(rekey):
    stderr = translate(rekey, orders([1]), "--metrics", "absent/m.prom", code=1).stderr
    assert "cannot write absent/m.prom" in stderr


# ---- scripts/nightly ----

FOLDER = "shop's $(orders) *"


@pytest.fixture
def nightly(rekey, identity):
    """Runs the script with little more than cron provides."""
    env = {name: value for name, value in rekey.env.items() if name.endswith("SAN_OPTIONS")}
    env |= {"PATH": f"{BUILD}:/usr/bin:/bin", "HOME": str(rekey.folder), "SHELL": "/bin/sh"}
    env |= {"REKEY_STORE": "store", "REKEY_STORE_IDENTITY": identity}
    (rekey.folder / FOLDER / "inbox").mkdir(parents=True)
    return lambda *options, code=0, **variables: run_script(
        rekey, "nightly", FOLDER, *ORDER, *options, code=code, env=env | variables
    )


def test_nightly_translates_what_is_new_in_silence_and_keeps_each_report(rekey, nightly):
    assert nightly() == ""
    for name in "mon.csv", "TUE 2.CSV":
        rekey.write(f"{FOLDER}/inbox/{name}", orders([1]))
        rekey.write(f"{FOLDER}/inbox/{name}.part", "half an upl")
        assert nightly() == ""
    assert sorted(os.listdir(rekey.folder / FOLDER / "out")) == ["TUE 2.CSV", "mon.csv"]
    reports = (rekey.folder / FOLDER).glob("work/reports/*")
    nights = [sorted(f["status"] for f in json.loads(r.read_text())["files"]) for r in reports]
    assert sorted(nights) == [["ok"], ["ok", "skipped"]]


def test_nightly_translates_every_delivery_or_names_it(rekey, nightly):
    inbox = f"{FOLDER}/inbox"
    rekey.write(f"{inbox}/_temporary/part-0", "half an upl")
    assert nightly() == ""
    rekey.write(f"{inbox}/mon.txt", orders([1]))
    rekey.write(f"{inbox}/2027/tue.csv", orders([2]))
    rekey.write(f"{inbox}/wed.xlsx", b"PK\3\4\0\0")
    assert "wed.xlsx: this is a workbook" in nightly(code=1)
    assert is_known(rekey, 1) and rekey.read(f"{FOLDER}/out/2027/tue.csv")


def test_nightly_passes_on_the_exit_code(rekey, nightly):
    rekey.write(f"{FOLDER}/inbox/mon.csv", orders([1]) + b"2\n")
    assert "mon.csv:4: " in nightly(code=1)
    nightly("--max-rejects", "1", code=3)


def test_nightly_does_not_hide_a_failed_backup_behind_tolerated_rejects(rekey, nightly):
    rekey.write(f"{FOLDER}/inbox/mon.csv", orders([1]) + b"2\n")
    (rekey.folder / FOLDER / "work/backup.report.json").mkdir(parents=True)
    assert "backup.report.json" in nightly("--max-rejects", "1", code=2)


def test_nightly_keeps_to_its_store_and_its_inbox(rekey, nightly):
    rekey.write(f"{FOLDER}/inbox/mon.csv", orders([1]))
    nightly(code=1, REKEY_STORE="lost")
    assert not (rekey.folder / "lost").exists()
    rekey("init", "--store", "lost")
    assert "not the expected" in nightly(code=1, REKEY_STORE="lost")
    assert "usage" in nightly(code=2, REKEY_STORE_IDENTITY="")
    (rekey.folder / FOLDER).rename(rekey.folder / "unmounted")
    assert "cannot read the folder" in nightly(code=1)


def test_nightly_backs_up_with_an_empty_inbox_and_keeps_old_backups(rekey, nightly):
    translate(rekey, orders([1]))
    old = rekey.write(f"{FOLDER}/backups/rekey-2001-01-01T000000Z-1.backup", "")
    os.utime(old, (0, 0))
    assert nightly() == ""
    (backup,) = set(old.parent.iterdir()) - {old}
    rekey("restore", backup, "--store", "copy")
    rekey("lookup", "order", 1, "--store", "copy")
    assert old.exists()


def test_nightly_shows_a_failed_backup_in_the_metrics(rekey, nightly):
    rekey.write(f"{FOLDER}/inbox/mon.csv", orders([1]))
    aws = {name: value for name, value in rekey.env.items() if name.startswith("AWS_")}
    aws |= {"AWS_PROFILE": "absent"}
    nightly(code=1, REKEY_METRICS=FOLDER, REKEY_BACKUPS="s3://vault/rekey", **aws)
    for name, code in ("rekey-translate", 0), ("rekey-backup", 1):
        metrics = (rekey.folder / FOLDER / f"{name}.prom").read_text()
        assert f'rekey_exit_code{{name="{name}"}} {code}' in metrics


def test_nightly_backs_up_and_drops_old_backups_only_after_a_good_night(rekey, nightly):
    old = rekey.write(f"{FOLDER}/backups/rekey-2001-01-01T000000Z-1.backup", "")
    others = rekey.write(f"{FOLDER}/backups/by-hand.backup", "")
    for path in old, others:
        os.utime(path, (0, 0))
    rekey.write(f"{FOLDER}/inbox/mon.csv", orders([1]))
    bad = rekey.write(f"{FOLDER}/inbox/tue.csv", orders([2]) + b"3\n")
    nightly(code=1)
    (backup,) = set(old.parent.iterdir()) - {others, old}
    rekey("restore", backup, "--store", "copy")
    rekey("lookup", "order", 1, "--store", "copy")
    assert old.exists()
    bad.unlink()
    assert nightly() == ""
    assert others.exists() and backup.exists() and not old.exists()
    assert "Not a directory" in nightly(code=1, REKEY_BACKUPS=f"{others}/below")
