"""Many files at once: --out-dir, --resume, --dry-run, --shard, progress, and scripts/backfill."""

import contextlib
import gzip
import itertools
import json
import os
import pty
import re
import resource
import select
import termios
import threading

import pytest

from support.exports import BOTH, ORDER, is_known, orders, run_script
from support.program import PATIENCE, wait_until
from support.proxy import Reply, only, throttle


@pytest.fixture(autouse=True)
def store(rekey):
    rekey("init")


def history(rekey, count, folder="in"):
    """Files of 20 orders, each with half of the file before. All in all, 10 * count + 10."""
    names = [f"{folder}/{n:03}.csv" for n in range(count)]
    for n, name in enumerate(names):
        rekey.write(name, orders(range(10 * n + 1, 10 * n + 21)))
    return names


def report(rekey, name="report.json"):
    return json.loads(rekey.read(f"rekey-work/{name}"))


def backfill(rekey, inputs, *options, code=0, ids=ORDER, **popen):
    """Gives each file's status."""
    rekey("translate", *inputs, *ids, "--out-dir", "out", *options, code=code, **popen)
    return [file["status"] for file in report(rekey)["files"]]


def contents(rekey, folder):
    return {path.name: path.read_bytes() for path in (rekey.folder / folder).iterdir()}


def is_put_of(id, call):
    return call.operation == "PutItem" and call.request["Item"]["old_id"]["S"] == id


# ---- --out-dir ----


def test_many_files_share_one_report_and_few_descriptors(rekey):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    assert backfill(rekey, history(rekey, 300), preexec_fn=limit) == ["ok"] * 300
    assert report(rekey)["ids"]["order"] == {"translated": 12_000, "missing": 0, "created": 3010}
    assert sorted(os.listdir(rekey.folder / "out")) == sorted(os.listdir(rekey.folder / "in"))


def test_each_file_has_its_own_form_and_gets_what_it_would_alone(rekey):
    large = orders(range(1, 10_001))
    files = {"a.csv": large, "b.csv.gz": gzip.compress(large), "c.tsv": b"t\tID\r\na\t1\r\n"}
    backfill(rekey, [rekey.write(f"in/{name}", content) for name, content in files.items()])
    for name in files:
        rekey("translate", f"in/{name}", *ORDER, "-o", name)
        unpack = gzip.decompress if name.endswith(".gz") else bytes
        assert unpack(rekey.read(name)) == unpack(rekey.read(f"out/{name}"))


def test_a_bad_file_does_not_stop_the_others(rekey):
    inputs = history(rekey, 4)
    rekey.write(inputs[0], "number\n1\n")
    rekey.write(inputs[2], orders([1]) + b"2\n")
    statuses = backfill(rekey, inputs, "--max-rejects", "1", code=1)
    assert statuses == ["failed", "ok", "rejects", "ok"]
    assert sorted(contents(rekey, "out")) == ["001.csv", "002.csv", "003.csv"]
    assert rekey.read("rekey-work/002.csv.rejects.csv") == b"id,cust,note\n2\n"


def deny(call):
    return Reply.error("AccessDeniedException")


@pytest.mark.parametrize("fault, patience, code", [(throttle, 0.1, 75), (deny, PATIENCE, 1)])
def test_a_store_that_fails_does_stop_them(rekey, proxy, fault, patience, code):
    proxy.hook = only("PutItem", fault)
    statuses = backfill(rekey, history(rekey, 100), "--retry-for", patience, code=code)
    assert set(statuses) == {"failed"} and not contents(rekey, "out")
    assert report(rekey)["files"][-1]["error"] == "not started"


def test_a_store_that_may_not_create_fails_only_the_files_with_a_new_id(rekey, proxy):
    inputs = history(rekey, 100)
    backfill(rekey, inputs[-1:])
    rekey.env["AWS_REGION"] = "eu-west-1"
    assert backfill(rekey, inputs, code=1) == ["failed"] * 99 + ["ok"]


# ---- --resume ----


def test_resume_redoes_only_what_did_not_end_cleanly(rekey):
    inputs = history(rekey, 3)
    rekey.write(inputs[1], orders([1]) + b"2\n")
    rekey.write(inputs[2], "")
    options = "--resume", "--max-rejects", "1"
    assert backfill(rekey, inputs, *options, code=1) == ["ok", "rejects", "failed"]
    assert backfill(rekey, inputs, *options, code=1) == ["skipped", "rejects", "failed"]
    assert backfill(rekey, inputs[:1], "--resume", "--threads", "5", "-q") == ["skipped"]
    assert backfill(rekey, inputs[:1]) == ["ok"]


def test_a_corrected_export_with_an_older_date_is_not_skipped(rekey):
    path = rekey.write("in/a.csv", orders([1], "wrong"))
    backfill(rekey, [path], "--resume")
    rekey.write("in/a.csv", orders([1], "right"))
    os.utime(path, (1e9, 1e9))
    assert backfill(rekey, [path], "--resume") == ["ok"]
    rekey.write("in/a.csv", orders([1], "longer"))
    os.utime(path, (1e9, 1e9))
    assert backfill(rekey, [path], "--resume") == ["ok"]
    assert b"longer" in rekey.read("out/a.csv")


@pytest.mark.parametrize(
    "options",
    ["--id customer=cust", "--drop note", "--skip-footer 1", "--encoding latin1", "--store other"],
)
def test_an_option_that_shapes_the_output_voids_the_receipt(rekey, options):
    inputs = history(rekey, 1)
    rekey("init", "--store", "other")
    backfill(rekey, inputs)
    assert backfill(rekey, inputs, "--resume", *options.split()) == ["ok"]
    assert backfill(rekey, inputs, "--resume", *options.split()) == ["skipped"]


@pytest.mark.parametrize(
    "change",
    [
        lambda rekey: (rekey.folder / "out/000.csv").unlink(),
        lambda rekey: rekey.write("out/000.csv", "cut"),
        lambda rekey: rekey.write("rekey-work/receipts.txt", ""),
        lambda rekey: rekey("init", "--null", "order=5"),
    ],
    ids=["output removed", "output altered", "receipt lost", "new missing value"],
)
def test_so_does_any_other_change(rekey, change):
    inputs = history(rekey, 1)
    backfill(rekey, inputs)
    change(rekey)
    assert backfill(rekey, inputs, "--resume") == ["ok"]


# ---- --dry-run ----


def test_a_dry_run_foretells_the_real_one_and_writes_nothing(rekey):
    inputs = history(rekey, 5)
    rekey("translate", inputs[0], *BOTH, "-o", "-")
    stored = rekey.read("store/mappings")
    backfill(rekey, inputs, "--dry-run", ids=BOTH)
    foretold = report(rekey)
    assert rekey.read("store/mappings") == stored and not (rekey.folder / "out").exists()
    assert foretold["dry_run"] and foretold["ids"]["order"]["created"] == 40

    assert backfill(rekey, inputs, "--resume", ids=BOTH) == ["ok"] * 5
    real = report(rekey)
    assert all(file.pop("output_bytes") for file in real["files"])
    assert all(real[key] == foretold[key] for key in ("rows", "ids", "files"))


def test_a_dry_run_lists_every_bad_row(rekey):
    backfill(rekey, [rekey.write("a.csv", "id\n1\n" + "x\n" * 3000)], "--dry-run", code=1)
    assert rekey.read("rekey-work/a.csv.rejects.log").count(b"\n") == 3000
    assert not is_known(rekey, 1)


def test_a_dry_run_on_a_table_gives_write_units_and_time(rekey, proxy):
    inputs = history(rekey, 5)
    rekey("translate", inputs[0], *ORDER, "-o", "-")
    proxy.reset()
    backfill(rekey, inputs, "--dry-run", "--rate", "8")
    assert report(rekey)["forecast"] == {"write_units": 40, "units_a_second": 8, "seconds": 5}
    backfill(rekey, inputs, "--dry-run")
    assert report(rekey)["forecast"] == {"write_units": 40, "units_a_second": None, "seconds": None}
    assert set(proxy.counts) <= {"DescribeTable", "GetItem", "BatchGetItem"}


# ---- --shard ----


def shard_files(rekey, index, count):
    return report(rekey, f"report-{index}-of-{count}.json")["files"]


def test_a_share_depends_on_the_name_alone_and_may_be_empty(rekey):
    def shares(inputs):
        for index in range(6):
            rekey("translate", *inputs, *ORDER, "--out-dir", "out", "--shard", f"{index}/6")
        return [{file["output"] for file in shard_files(rekey, index, 6)} for index in range(6)]

    here = shares(history(rekey, 5))
    assert sorted(itertools.chain(*here)) == [f"out/{n:03}.csv" for n in range(5)]
    assert shares(history(rekey, 5, "mounted/elsewhere")[::-1]) == here


def test_four_shards_with_one_killed_and_resumed_give_what_a_single_run_does(rekey, proxy):
    def start(index):
        options = "--shard", f"{index}/4", "--resume", "--concurrency", "8"
        return rekey.start("translate", *inputs, *BOTH, "--out-dir", "out", *options)

    def stall_one_id(call):
        if is_put_of("777", call):
            killed.wait(PATIENCE)
        return call.forward()

    def with_receipts():
        receipts = rekey.folder / "rekey-work/receipts.txt"
        words = receipts.read_text().split() if receipts.exists() else []
        return {name for name in others if name[3:] in words}

    inputs = history(rekey, 24)
    rekey("translate", *inputs, *BOTH, "--out-dir", "out", "--shard", "0/4", "--dry-run")
    stalled, *others = (file["input"] for file in shard_files(rekey, 0, 4))
    rekey.write(stalled, rekey.read(stalled) + b"777,900001,x\n")
    killed = threading.Event()
    proxy.hook = stall_one_id

    victim, *survivors = map(start, range(4))
    wait_until(with_receipts)
    victim.kill()
    victim.wait()
    killed.set()
    finished = with_receipts()
    for shard in *survivors, start(0):
        rekey.finish(shard)

    files = [file for index in range(4) for file in shard_files(rekey, index, 4)]
    assert sorted(file["input"] for file in files) == inputs
    assert {file["input"] for file in files if file["status"] != "ok"} == finished
    rekey("translate", *inputs, *BOTH, "--out-dir", "single")
    assert contents(rekey, "out") == contents(rekey, "single")
    assert not any(kind["created"] for kind in report(rekey)["ids"].values())


# ---- Progress ----

ERASE = b"\r\x1b[K"


def watch(rekey, proxy, columns, until):
    """Runs on a terminal, throttled until that shows `until`. Gives all that the terminal got."""
    rekey.write("in.csv", orders([1, 2]))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    proxy.hook = lambda call: throttle(call) if is_put_of("2", call) else call.forward()
    process = rekey.start("translate", "in.csv", *ORDER, "-o", "out.csv", stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):  # how a terminal ends
        while select.select([terminal], [], [], PATIENCE)[0]:
            shown += terminal.read(4096)
            if re.search(until, shown):
                proxy.hook = lambda call: call.forward()
    rekey.finish(process)
    return shown


@pytest.mark.parametrize("columns, no_color", [(120, ""), (80, "1"), (30, "")])
def test_the_bar_fits_the_terminal_and_makes_way_for_the_summary(rekey, proxy, columns, no_color):
    rekey.env["NO_COLOR"] = no_color
    wide = columns >= 80
    shown = watch(rekey, proxy, columns, rb"throttled, 1 write units" if wide else rb"rows/s")
    _, *frames, summary = shown.split(ERASE)
    assert summary.startswith(b"rekey: done") and frames
    for frame in frames:
        plain = re.sub(rb"\x1b\[\d+m", b"", frame)
        assert len(plain) < columns and plain.startswith(b"[") == wide and b"\n" not in plain
        assert (plain != frame) == (wide and not no_color)


# ---- scripts/backfill ----


def test_the_script_does_every_file_and_takes_names_as_text(rekey):
    folder = "-it's {} $(in) *"
    history(rekey, 6, folder)
    rekey.write(f"{folder}/{{#}}.csv", "id,cust,note\n")
    arguments = "-n", "3", "--", folder, "out {.}", *ORDER
    assert "shard 2\t" in run_script(rekey, "backfill", *arguments)
    assert contents(rekey, "out {.}").keys() == contents(rekey, folder).keys()
    assert run_script(rekey, "backfill", *arguments, "--quiet") == ""
    assert [f["status"] for n in range(3) for f in shard_files(rekey, n, 3)] == ["skipped"] * 7


def test_the_script_exits_with_its_worst_shard(rekey):
    inputs = history(rekey, 6)
    arguments = "-n", "2", "in", "out", *ORDER, "--max-rejects", "1"
    rekey.write(inputs[0], orders([1]) + b"2\n")
    run_script(rekey, "backfill", *arguments, code=3)
    rekey.write(inputs[1], "")
    run_script(rekey, "backfill", *arguments, code=1)
    run_script(rekey, "backfill", *arguments, "--fast", code=2)
    assert "dynamodb://" in run_script(rekey, "backfill", "-H", "hosts", *arguments, code=2)


def test_the_script_reaches_hosts_through_their_login_command(rekey, proxy):
    # Like ssh, this runs its words in a shell, in another folder and without the caller's settings.
    login = 'echo "$1" >>logins; shift 2; cd /; unset REKEY_STORE AWS_REGION SHARD_COMMAND'
    rekey.write("login", f'#!/bin/sh\n{login}; exec sh -c "$*"\n').chmod(0o755)
    rekey.write("hosts", "1/./login north\n1/./login south\n")
    history(rekey, 4)
    run_script(rekey, "backfill", "-n", "2", "-j", "1", "-H", "./hosts", "in", "out", *ORDER)
    assert set(rekey.read("logins").split()) == {b"north", b"south"}
    assert contents(rekey, "out").keys() == contents(rekey, "in").keys()
