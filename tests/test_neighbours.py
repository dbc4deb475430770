"""No run harms another's files, or its own."""

import hashlib
import json
import os
import shutil
import stat

import pytest

from support.exports import ORDER, is_known, masked, orders, refuse, translate
from support.program import wait_until
from support.proxy import only, throttle


@pytest.fixture(autouse=True)
def store(rekey):
    rekey("init")


def month(rekey, name, bad, *options, code):
    rekey.write(f"{name}/orders.csv", f"id\n1\n{bad}")
    command = "translate", f"{name}/orders.csv", *ORDER, "--out-dir", f"out/{name}"
    return rekey(*command, *options, code=code).stderr


def saved(rekey):
    """The bad row of each rejects file, by its name with any owner's hash left out."""
    paths = rekey.folder.glob("rekey-work/*.rejects.csv")
    return sorted((path.name[11:19], path.read_text().split()[1]) for path in paths)


LENIENT = "--max-rejects", "5"

# ---- Another run's files ----


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_clean_run_leaves_the_rejects_of_another_output(rekey, options):
    month(rekey, "jan", "x\n", *LENIENT, code=3)
    month(rekey, "feb", "", *options, code=0)
    assert saved(rekey) == [("rejects.", "x")]
    month(rekey, "jan", "", code=0)
    assert not list(rekey.folder.glob("rekey-work/*.rejects.*"))


def test_the_latest_rejects_get_the_plain_name_and_each_output_clears_its_own(rekey):
    month(rekey, "jan", "j\n", *LENIENT, code=3)
    assert "orders.csv.earlier.rejects.csv" in month(rekey, "feb", "f\n", *LENIENT, code=3)
    month(rekey, "mar", "m\n", *LENIENT, code=3)
    assert saved(rekey) == [("earlier-", "f"), ("earlier.", "j"), ("rejects.", "m")]
    month(rekey, "feb", "", code=0)
    assert saved(rekey) == [("earlier.", "j"), ("rejects.", "m")]
    month(rekey, "jan", "k\n", *LENIENT, code=3)
    assert [row for _, row in saved(rekey)] == ["m", "k"]


@pytest.mark.parametrize("options, code", [(("--dry-run", *LENIENT), 3), ((), 1)])
def test_only_a_real_success_replaces_what_an_output_lacks(rekey, options, code):
    month(rekey, "jan", "x\n", *LENIENT, code=3)
    month(rekey, "jan", "", "--dry-run", code=0)
    for _ in range(2):
        month(rekey, "jan", "y\n", *options, code=code)
        assert saved(rekey) == [("earlier.", "x"), ("rejects.", "y")]
    assert "earlier" not in month(rekey, "jan", "z\n", *LENIENT, code=3)
    assert saved(rekey) == [("rejects.", "z")]


def test_a_dry_run_keeps_the_report_of_the_real_one(rekey):
    translate(rekey, orders([1]))
    real = rekey.report("out.csv")
    for _ in range(2):
        translate(rekey, orders([1]), "--dry-run")
        assert rekey.report("out.csv")["dry_run"] and rekey.report("out.csv.earlier") == real
    translate(rekey, orders([2]))
    reports = [json.loads(path.read_text()) for path in rekey.folder.glob("rekey-work/*.json")]
    assert sorted(report["dry_run"] for report in reports) == [False, True]


def test_a_clean_check_leaves_the_findings_of_another(rekey):
    for name in "jan", "feb":
        month(rekey, name, "", code=0)
    rekey.write("jan/orders.csv", "id\n1\n2\n")
    for name, code in ("jan", 3), ("feb", 0):
        rekey("verify", f"{name}/orders.csv", f"out/{name}/orders.csv", *ORDER, code=code)
    assert b"jan/orders.csv:3" in rekey.read("rekey-work/orders.csv.verify.log")


def start_writing(rekey, output):
    process = rekey.start("translate", "-", *ORDER, "-o", output)
    process.stdin.write(orders(range(1, 5001)))
    process.stdin.flush()
    draft = rekey.folder / os.path.dirname(output) / f".{os.path.basename(output)}.rekey-part"
    wait_until(lambda: draft.exists() and draft.stat().st_size)
    return process, draft


@pytest.mark.parametrize("removed", ["folder", "draft"])
def test_a_run_publishes_only_what_it_wrote(rekey, removed):
    (rekey.folder / "d").mkdir()
    first, draft = start_writing(rekey, "d/a.csv")
    shutil.rmtree(draft.parent) if removed == "folder" else draft.unlink()
    draft.parent.mkdir(exist_ok=True)
    second, _ = start_writing(rekey, "d/a.csv")
    assert "was removed meanwhile" in rekey.finish(first, 1).stderr
    assert os.listdir(draft.parent) == [draft.name]
    rekey.finish(second, stdin=b"9,9,last\n")
    assert rekey.read("d/a.csv").endswith(b",last\n")


def test_others_can_read_an_output_only_once_it_is_published(rekey):
    umask = os.umask(0o022)
    try:
        process, draft = start_writing(rekey, "out.csv")
    finally:
        os.umask(umask)
    assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    rekey.finish(process)
    assert stat.S_IMODE((rekey.folder / "out.csv").stat().st_mode) == 0o644


# ---- A run's own files ----


def test_no_output_lands_on_a_file_of_the_store(rekey):
    translate(rekey, orders([1]))
    (rekey.folder / "link").symlink_to("store")
    for name in os.listdir(rekey.folder / "store"):
        rekey.write(f"in/{name}", orders([2]))
        for folder in "store", "link", "absent/../store":
            said = rekey("translate", f"in/{name}", *ORDER, "--out-dir", folder, code=2).stderr
            assert "part of the store" in said
    assert is_known(rekey, 1)


@pytest.mark.parametrize("option", ["--report", "--metrics"])
@pytest.mark.parametrize("target", ["out.csv", "rekey-work/out.csv.rejects.csv"])
def test_a_link_that_leads_nowhere_yet_cannot_hide_a_clash(rekey, option, target):
    (rekey.folder / "link").symlink_to(target)
    assert "write to another name" in refuse(rekey, orders([1]), option, "link", code=2)


@pytest.mark.parametrize("name", [".out.csv.rekey-part", "rekey-work/out.csv.rejects.log"])
def test_an_input_is_not_taken_for_litter(rekey, name):
    assert "is an input" in translate(rekey, orders([1]), name=name, code=2).stderr
    assert rekey.read(name) == orders([1])


def test_the_longest_names_work_and_stay_apart(rekey):
    names = [f"in/{'é' * 125}{letter}.csv" for letter in "ab"]
    for name in names:
        rekey.write(name, f"id\n1\n{name[-5]}\n")
    rekey("translate", *names, *ORDER, "--out-dir", "out", *LENIENT, code=3)
    assert sorted(row for _, row in saved(rekey)) == ["a", "b"]
    rekey("translate", names[0], *ORDER, "-o", "x" * 255, *LENIENT, code=3)
    rekey("verify", names[0], "x" * 255, *ORDER)


def test_resume_notices_another_input_of_the_same_size_and_time(rekey):
    path = rekey.write("in.csv", "id,t\n1,a\n")
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    rekey("translate", "in.csv", *ORDER, "-o", "out.csv", "--resume")
    path.write_text("id,t\n1,b\n")
    os.utime(path, ns=times)
    rekey("translate", "in.csv", *ORDER, "-o", "out.csv", "--resume")
    assert masked(rekey.read("out.csv")) == b"id,t\n<1>,b\n"


def test_files_do_not_each_wait_out_a_store_that_is_throttled(rekey, proxy):
    proxy.hook = only("PutItem", throttle)
    names = [rekey.write(f"in/{n}.csv", orders([n], "x" * 70_000)) for n in range(1, 7)]
    rekey("translate", *names, *ORDER, "--out-dir", "out", "--retry-for", "0.3", code=75)
    files = json.loads(rekey.read("rekey-work/report.json"))["files"]
    assert [file["error"] for file in files].count("not started") == 5
    assert not os.listdir(rekey.folder / "out")


# ---- The report ----


def test_the_report_can_be_printed_and_vouch_for_the_bytes(rekey):
    rekey.write("in.csv", orders(range(1, 20_001)))
    options = "-o", "out.csv.gz", "--report", "-", "--sha256", "--drop", "note"
    file = json.loads(rekey("translate", "in.csv", *ORDER, *options).stdout)["files"][0]
    for side in "input", "output":
        content = rekey.read(file[side])
        assert file[f"{side}_bytes"] == len(content)
        assert file[f"{side}_sha256"] == hashlib.sha256(content).hexdigest()
    assert file["columns"] == {"ids": {"id": "order"}, "dropped": ["note"], "kept": []}


def test_a_dry_run_needs_no_output(rekey):
    rekey.write("in.csv", orders([1]))
    report = json.loads(rekey("translate", "in.csv", *ORDER, "--dry-run", "--report", "-").stdout)
    assert report["ids"]["order"]["created"] == 1 and report["files"][0]["output"] is None


def test_a_run_that_began_on_a_frozen_store_creates_nothing_after_a_thaw(rekey):
    """It has not looked whether the store has gone back in time."""
    rekey("freeze")
    process = rekey.start("translate", "-", *ORDER, "-o", "out.csv")
    wait_until((rekey.folder / ".out.csv.rekey-part").exists)
    rekey("freeze", "--undo")
    assert "frozen" in rekey.finish(process, 1, stdin=orders([1])).stderr
    assert not is_known(rekey, 1)
