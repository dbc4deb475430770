"""Keeping a store safe: status, backup and restore, and the check on one that has gone back."""

import contextlib
import json
import os
import pty
import random
import re
import select
import shutil
import signal
import threading

import pytest

from support import servers
from support.faults import Fault, has_struck, start_under
from support.ids import created, refusal, start_translation, translate, translated
from support.program import PATIENCE, ROOT, wait_until
from support.proxy import only
from support.surroundings import Surroundings

STORES = ROOT / "tests/stores"
ORDER = "--id", "order=order_id"
GONE_BACK = "has gone back in time"
REPAIR = "--repair", "--allow", "row-order"  # the files here hold nothing but IDs


@pytest.fixture(params=["folder", "table"])
def new_place(request, rekey):
    """new_place() names a place with no store in it, and makes that the program's."""
    if request.param == "table":
        request.getfixturevalue("connect")(request.getfixturevalue("dynalite"))

    def move_on():
        name = servers.table_name()
        rekey.env["REKEY_STORE"] = f"dynamodb://{name}" if request.param == "table" else name

    move_on()
    return move_on


def day(rekey, name, ids, *options):
    rekey.finish(start_translation(rekey, ids, *options, name=name))
    return translated(rekey, name)


def repair(rekey, name):
    rekey("verify", f"{name}.csv", f"{name}.out", *ORDER, *REPAIR)


def status(rekey, *options):
    return json.loads(rekey("status", "--json", *options).stdout)


def landmarks(rekey):
    (path,) = rekey.folder.glob("rekey-work/*.landmarks")
    return path


def go_back(rekey):
    shutil.rmtree(rekey.folder / "store")
    rekey("restore", "b")


@pytest.fixture
def backed_up(rekey):
    """A folder store with the orders 1 to 50, and its backup."""
    rekey("init")
    translate(rekey, range(1, 51))
    rekey("backup", "-o", "b")


# ---- The whole story ----


def test_every_uuid_survives_the_loss_of_the_store(rekey, new_place):
    expect = "--expect-store", rekey("init").stdout.strip()
    shown = day(rekey, "mon", range(1, 41), *expect)
    rekey("backup", "-o", "b")
    shown += day(rekey, "tue", range(41, 61), *expect)
    shown += day(rekey, "wed", range(61, 81), *expect)

    new_place()
    rekey("restore", "b", *expect)
    for lost in "wed", "tue":
        for options in (), ("--dry-run",):
            message = refusal(rekey, range(1, 91), *expect, *options)
            assert GONE_BACK in message and "--repair" in message
        rekey("lookup", "order", 90, code=3)
        repair(rekey, lost)

    assert day(rekey, "thu", range(1, 91), *expect)[:80] == shown
    assert created(rekey, "thu") == 10
    assert landmarks(rekey).stat().st_mode & 0o777 == 0o600


# ---- A store that has gone back ----


def test_a_loss_stays_noticed_however_many_harmless_runs_follow(rekey):
    rekey("init")
    translate(rekey, range(100, 200))
    rekey("backup", "-o", "b")
    day(rekey, "lost", [150, 7, 151])
    for id in range(100, 130):
        translate(rekey, [id, id + 50])
    go_back(rekey)
    assert 'lacks order "7"' in refusal(rekey, [100])
    assert '"7"' not in rekey.report("in.out")["error"]
    rekey("translate", "in.out", *ORDER, "--reverse", "-o", "back.csv")
    landmarks(rekey).unlink()
    translate(rekey, [7])


def test_what_another_machine_created_is_missed_once_it_was_seen_here(rekey, backed_up):
    day(rekey, "there", [70], "--work-dir", "elsewhere")
    day(rekey, "here", [1, 70, 2])
    for id in range(1, 26):
        translate(rekey, [id, id + 25])
    go_back(rekey)
    assert 'lacks order "70"' in refusal(rekey, [1])


def test_a_run_of_many_files_does_not_push_out_the_runs_before_it(rekey, backed_up):
    day(rekey, "tue", [60])
    path = landmarks(rekey)
    path.write_text(re.sub(r"\d{4}-\d\d-\d\dT", "2001-01-01T", path.read_text()))
    for id in range(100, 220):
        rekey.write(f"many/{id}.csv", f"order_id\n{id}\n")
    rekey("translate", "many", *ORDER, "--out-dir", "out")
    assert len(path.read_text().splitlines()) <= 100
    go_back(rekey)
    rekey("verify", "many", "out", *ORDER, *REPAIR)
    assert 'lacks order "60"' in refusal(rekey, [1])


def test_the_refusal_lasts_until_every_file_is_repaired(rekey, backed_up):
    ids = range(100, 170)
    for id in ids:
        rekey.write(f"many/{id}.csv", f"order_id\n{id}\n")
    rekey("translate", "many", *ORDER, "--out-dir", "out")
    noted = {line.split()[-1] for line in landmarks(rekey).read_text().splitlines()}
    unnoted = next(id for id in ids if str(id) not in noted)
    (rekey.folder / f"many/{unnoted}.csv").rename(rekey.folder / "last.csv")
    (rekey.folder / f"out/{unnoted}.csv").rename(rekey.folder / "last.out")
    go_back(rekey)
    rekey("verify", "many", "out", *ORDER, *REPAIR)
    assert "lacks 1 of the 120 mappings" in refusal(rekey, [unnoted])
    repair(rekey, "last")
    translate(rekey, [unnoted])


def test_what_a_pipe_has_shown_is_noted_though_the_run_is_killed(rekey, backed_up):
    process = rekey.start("translate", "-", *ORDER, "-o", "-")
    process.stdin.write(b"order_id\n" + b"".join(b"%d\n" % id for id in range(100, 9000)))
    process.stdin.flush()
    assert process.stdout.readline() and process.stdout.readline()
    process.kill()
    process.wait()
    go_back(rekey)
    assert GONE_BACK in refusal(rekey, [1])


def test_a_run_that_showed_nothing_leaves_nothing_to_mend(rekey, backed_up):
    refusal(rekey, [*range(100, 100_000), "bad"])
    go_back(rekey)
    translate(rekey, [100])


def test_lost_imports_are_noticed_and_a_job_is_refused_too(rekey, backed_up):
    rekey.write("x.csv", "kind,old_id,new_id\norder,99,0b8e5a0c-6f0e-4a53-9d1c-2f6f4c1e7a90\n")
    rekey("import", "x.csv")
    go_back(rekey)
    shutil.copytree(ROOT / "data", rekey.folder / "data")
    options = "--store", "store", "--work-dir", "rekey-work"
    assert "repeat each `rekey import`" in rekey("run", "data/job.yml", *options, code=1).stderr
    rekey("import", "x.csv")
    translate(rekey, [99])


def test_two_copies_cannot_be_used_in_turn_but_another_store_can(rekey, backed_up):
    rekey("restore", "b", "--store", "twin")
    translate(rekey, [60], "--store", "twin", "--work-dir", "elsewhere")
    translate(rekey, [60])
    assert "had another UUID" in refusal(rekey, [1], "--store", "twin")
    rekey("init", "--store", "other")
    translate(rekey, [60], "--store", "other")


def test_runs_that_share_a_work_folder_each_leave_their_mark(rekey, backed_up):
    runs = [start_translation(rekey, [id], name=f"n{id}") for id in range(60, 68)]
    for run in runs:
        rekey.finish(run)
    noted = re.findall(r"^created .* (\d+)$", landmarks(rekey).read_text(), re.M)
    assert set(range(60, 68)) <= set(map(int, noted))


def test_the_check_is_one_read(rekey, proxy):
    translate(rekey, range(1, 30))
    proxy.reset()
    translate(rekey, [])
    assert proxy.counts["BatchGetItem"] == 1


@pytest.mark.parametrize("command", ["lookup", "dry run", "verify"])
def test_a_reader_fails_if_the_store_was_replaced_under_it(rekey, backed_up, command):
    arguments = {
        "lookup": ("lookup", "order"),
        "dry run": ("translate", "-", *ORDER, "--dry-run"),
        "verify": ("verify", "-", "in.out", *ORDER),
    }[command]
    process = rekey.start(*arguments)
    mappings = rekey.folder / "store/mappings"
    wait_until(lambda: any(opened(process, mappings)))
    (rekey.folder / "store").rename(rekey.folder / "away")
    rekey("restore", "b")
    stdin = b"1\n" if command == "lookup" else rekey.read("in.csv")
    assert "removed or replaced" in rekey.finish(process, 1, stdin).stderr


def opened(process, path):
    with contextlib.suppress(OSError):
        for entry in os.scandir(f"/proc/{process.pid}/fd"):
            yield os.path.samefile(entry, path)


# ---- status ----


def test_status_counts_each_kind_without_reading_them(rekey):
    kinds = {"order": 9000, "empty": 0, "customer": 3, "sku": 20_000}
    identity = rekey("init", *(f"--kind={kind}:mixed" for kind in kinds), "--null", "sku=?").stdout
    for kind, count in kinds.items():
        rekey.write("in.csv", "id\n" + "".join(f"{id * 97}\n" for id in range(1, count + 1)))
        rekey("translate", "in.csv", "--id", f"{kind}=id", "-o", "out.csv")
    shutil.rmtree(rekey.folder / "rekey-work")
    quick = status(rekey)
    assert {name: kind["mappings"] for name, kind in quick["kinds"].items()} == kinds
    assert (quick["identity"], quick["format"], quick["frozen"]) == (identity.strip(), 2, False)
    assert status(rekey, "--count")["kinds"] == quick["kinds"]
    assert "sku:mixed, 20,000 mappings; missing: ?" in rekey("status").stdout
    rekey("status", "--store", "absent", code=1)
    assert not (rekey.folder / "rekey-work").exists() and not (rekey.folder / "absent").exists()


def test_status_reads_a_table_only_when_asked(rekey, proxy):
    translate(rekey, [1, 2])
    assert status(rekey)["kinds"]["order"]["mappings"] is None and not proxy.counts["Scan"]
    assert status(rekey, "--count")["kinds"]["order"]["mappings"] == 2


# ---- backup and restore ----


def test_the_stored_backup_restores_and_every_format_of_store_backs_up(rekey):
    rekey("restore", STORES / "backup-1/ids.backup")
    assert rekey("export").stdout == (STORES / "format-2/export.csv").read_text()
    assert status(rekey, "--count")["digest"] == "173-ca5e407eb54e9549"
    for number in 1, 2:
        shutil.copytree(STORES / f"format-{number}/store", rekey.folder / f"old{number}")
        before = status(rekey, "--store", f"old{number}", "--count")
        rekey("backup", "--store", f"old{number}", "-o", "b")
        rekey("restore", "b", "--store", f"new{number}")
        after = status(rekey, "--store", f"new{number}", "--count")
        assert before["format"] == number
        assert all(before[key] == after[key] for key in ("identity", "kinds", "digest"))


def test_a_store_moves_to_a_table_and_back_through_a_pipe_and_an_archive(rekey, connect, dynalite):
    rekey("init", "--kind=order:integer", "--kind=sku:text", "--scoped=order", "--null=sku=none")
    long = "x" * 390
    rekey.write("in.csv", f'id,sku\n1,{long}a\n2,{long}b\n3,"é""\\"\n')
    columns = "--id", "order=id", "--id", "sku=sku", "--scope-is", "order=de"
    rekey("translate", "in.csv", *columns, "-o", "out.csv")
    rekey("freeze")
    original = rekey("export").stdout
    backup = rekey("backup", "-o", "-").stdout.encode(errors="surrogateescape")
    connect(dynalite)
    rekey("restore", "-", stdin=backup)
    assert rekey("export").stdout == original
    assert (status(rekey)["frozen"], status(rekey)["region"]) == (False, "us-east-1")
    rekey("backup", "-o", "b.gz")
    assert (rekey.folder / "b.gz").stat().st_mode & 0o777 == 0o600
    rekey("restore", "b.gz", "--store", "home")
    assert rekey("export", "--store", "home").stdout == original

    rekey.write("more.csv", "id,sku\n4,new\n")
    rekey("translate", "more.csv", *columns, "-o", "more.out")
    rekey("translate", "in.csv", *columns, "-o", "out.csv", "--store", "store")  # frozen, so safe


def test_restore_says_what_the_new_store_may_lack(rekey, backed_up):
    message = rekey("restore", "b", "--store", "whole").stderr
    assert "--repair" in message and GONE_BACK not in message
    translate(rekey, [70])
    assert 'lacks order "70"' in rekey("restore", "b", "--store", "behind", "--quiet").stderr
    assert not status(rekey, "--store", "behind")["frozen"]
    rekey("freeze")
    rekey("backup", "-o", "b")
    assert "--repair" not in rekey("restore", "b", "--store", "moved").stderr


def test_restore_changes_no_store_that_exists(rekey, new_place):
    rekey("init")
    old = rekey.env["REKEY_STORE"]
    rekey("backup", "-o", "empty")
    translate(rekey, [1, 2])
    rekey("backup", "-o", "b")
    assert "nothing was changed" in rekey("restore", "b").stderr
    new_place()
    assert "not of the expected" in rekey("restore", "b", "--expect-store", "x", code=1).stderr
    rekey("restore", "empty")
    assert "has no UUID for order" in rekey("restore", "b", code=1).stderr
    rekey("lookup", "order", 1, code=3)
    new_place()
    rekey("init")
    assert "another store" in rekey("restore", "b", code=1).stderr
    rekey("lookup", "order", 1, "--store", old)


def test_restore_refuses_a_table_that_holds_the_mappings_of_others(
    rekey, backed_up, connect, dynalite, table
):
    connect(dynalite)
    dynalite.create_table(table)
    dynalite.put(table, old_id="900", new_id="0b8e5a0c-6f0e-4a53-9d1c-2f6f4c1e7a90")
    assert "holds mappings already" in rekey("restore", "b", code=1).stderr
    assert len(dynalite.items(table)) == 1


def test_a_backup_that_is_cut_or_flipped_anywhere_makes_no_store(rekey):
    rekey("init")
    translate(rekey, range(1, 20_001))
    rekey("backup", "-o", "b")
    whole = rekey.read("b")
    starts = [len("rekey backup\n")]
    while starts[-1] < len(whole):
        starts.append(starts[-1] + 16 + int.from_bytes(whole[starts[-1] + 4:][:4], "little"))
    assert len(starts) == 5
    places = {at + step for at in starts for step in (-9, -1, 0, 3, 4, 7, 8)} | {0}
    places |= set(random.Random(1).sample(range(len(whole)), 5))
    harmed = [whole + b"\0", whole[: starts[1]] + whole[starts[2]:]]
    for at in places & set(range(len(whole))):
        harmed += whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
    for content in harmed:
        rekey.write("harmed", content)
        message = rekey("restore", "harmed", "--store", "new", code=1).stderr
        assert re.search("harmed: this (backup is damaged|is no backup)", message)
        assert not (rekey.folder / "new").exists()
    rekey("restore", "b", "--store", "new", "--dry-run")
    assert not (rekey.folder / "new").exists()


def test_a_backup_beside_writers_holds_all_that_was_shown_before_it(rekey):
    rekey("init")
    shown = {}
    for round in range(3):
        shares = [range(round * 3 + n + 1, 180_000, 9) for n in range(3)]
        runs = [start_translation(rekey, ids, name=f"w{n}") for n, ids in enumerate(shares)]
        rekey("backup", "-o", "b")
        rekey("restore", "b", "--store", f"copy{round}")
        rows = rekey("export", "--store", f"copy{round}").stdout.split()[1:]
        saved = {int(row.split(",")[1]): row.split(",")[2] for row in rows}
        assert shown.items() <= saved.items()
        for n, run in enumerate(runs):
            rekey.finish(run)
            shown |= zip(shares[n], translated(rekey, f"w{n}"))
        assert saved.items() <= shown.items()


def test_a_restore_killed_at_any_write_is_unusable_until_the_same_command_ends_it(rekey, backed_up):
    original, refusals = rekey("export").stdout, set()
    for number in range(1, 1000):
        shutil.rmtree(rekey.folder / "store")
        fault = Fault("write,sync,rename", number, "kill", "/store")
        rekey.finish(start_under(rekey, fault, [rekey.program, "restore", "b"]), None)
        if not has_struck(rekey):
            break
        result = rekey("export", code=None)
        assert result.stdout == ("" if result.returncode else original)
        refusals.add("unfinished copy" in result.stderr)
        rekey("restore", "b")
        assert rekey("export").stdout == original
    assert refusals == {True, False}


# ---- The lease on a table ----


def start_held_restore(rekey, proxy):
    """A restore whose put of order 7 waits for the event that is returned with it."""
    reached, release = threading.Event(), threading.Event()

    def hold(call):
        if call.request["Item"]["old_id"]["S"] == "7" and not reached.is_set():
            reached.set()
            release.wait(PATIENCE)
            return None
        return call.forward()

    proxy.hook = only("PutItem", hold)
    process = rekey.start("restore", "b", "--concurrency", 1)
    assert reached.wait(PATIENCE)
    return process, release


def restore_after_the_lease_lapses(rekey, proxy):
    def looks():
        return sum(b"rekey#lease" in c.body and c.operation == "GetItem" for c in proxy.calls)

    clock = Surroundings(rekey)
    proxy.reset()
    process = rekey.start("restore", "b")
    wait_until(lambda: looks() >= 2)
    clock.skip(15)
    rekey.finish(process)


def test_a_killed_restore_into_a_table_blocks_others_only_while_it_lives(
    rekey, backed_up, connect, dynalite
):
    original = rekey("export").stdout
    proxy = connect(dynalite)
    process, release = start_held_restore(rekey, proxy)
    assert "is at work on it" in rekey("restore", "b", code=75).stderr
    process.kill()
    process.wait()
    release.set()
    assert "unfinished copy" in refusal(rekey, [7])
    assert "unfinished copy" in rekey("init", code=1).stderr
    restore_after_the_lease_lapses(rekey, proxy)
    assert rekey("export").stdout == original


def test_a_run_that_stalls_past_its_lease_claims_no_more(rekey, backed_up, connect, dynalite):
    proxy = connect(dynalite)
    clock = Surroundings(rekey)
    process, release = start_held_restore(rekey, proxy)
    process.send_signal(signal.SIGSTOP)
    restore_after_the_lease_lapses(rekey, proxy)
    clock.skip(15)
    proxy.reset()
    process.send_signal(signal.SIGCONT)
    release.set()
    assert "took its place" in rekey.finish(process, 75).stderr
    puts = {c.request["Item"]["old_id"]["S"] for c in proxy.calls if c.operation == "PutItem"}
    assert len(puts) < 10, "only those that were queued, of 44"


# ---- export --salvage ----


def salvaged(rekey, original):
    result = rekey("export", "--salvage", code=3)
    rows = set(result.stdout.splitlines())
    assert rows <= set(original)
    return [row for row in original if row not in rows], result.stderr


def test_salvage_saves_all_but_the_damaged_pages_and_names_their_ranges(rekey):
    rekey("init")
    uuids = translate(rekey, range(1, 5001))
    original = rekey("export", "--salvage").stdout.splitlines()
    content = bytearray(rekey.read("store/mappings"))
    for id in 1500, 4000:
        content[content.index(bytes.fromhex(uuids[id].replace("-", "")))] ^= 1
    rekey.write("store/mappings", content)
    assert "--salvage" in rekey("export", code=1).stderr
    lost, said = salvaged(rekey, original)
    ranges = re.findall(r'taken (\d+) mappings between order "(\d+)" and order "(\d+)"', said)
    listed = [id for _, low, high in ranges for id in range(int(low), int(high))]
    assert listed == [int(row.split(",")[1]) for row in lost]
    assert len(ranges) == 2 and len(lost) == sum(int(count) for count, _, _ in ranges) <= 500


def test_salvage_takes_a_file_that_is_behind_its_witness(rekey, backed_up):
    early = rekey.read("store/mappings")
    translate(rekey, [60])
    original = rekey("export").stdout.splitlines()
    rekey.write("store/mappings", early)
    lost, said = salvaged(rekey, original)
    assert len(lost) == 1 and "the latest mappings" in said


@pytest.mark.parametrize("whole_page", [False, True])
def test_salvage_goes_on_behind_damage_in_format_1(rekey, whole_page):
    shutil.copytree(STORES / "format-1/store", rekey.folder / "store")
    original = rekey("export").stdout.splitlines()
    content = bytearray(rekey.read("store/data.mdb"))
    victim = [row for row in original if row.startswith("order,")][-5]
    uuid = bytes.fromhex(victim[-36:].replace("-", ""))
    for found in list(re.finditer(re.escape(uuid), content)):
        content[found.start() // 4096 * 4096 if whole_page else found.start()] ^= 0x40
    rekey.write("store/data.mdb", content)
    lost, said = salvaged(rekey, original)
    assert victim in lost and said.count("damage has taken") == 1
    assert 1 < len(lost) < len(original) - 1 if whole_page else len(lost) == 1


# ---- Progress ----


@pytest.mark.parametrize(
    "command, operation, wanted",
    [
        (("translate", "in.csv", *ORDER, "-o", "o"), "PutItem", rb" [2-7]\d%, .* [1-9]\d* rows/s"),
        (("verify", "in.csv", "in.out", *ORDER), "BatchGetItem", rb" [2-7]\d%, "),
        (("restore", "b"), "PutItem", rb"restoring, [2-7]\d%"),
        (("backup", "-o", "o"), "Scan", rb"reading the store, [1-9]\d* done"),
    ],
    ids=["translate", "verify", "restore", "backup"],
)
def test_the_bar_follows_a_slow_table(rekey, connect, dynalite, command, operation, wanted):
    """The table stalls halfway, until the bar has said so."""
    rekey("init")
    translate(rekey, range(1, 401))
    rekey("backup", "-o", "b")
    proxy = connect(dynalite)
    if command[0] != "restore":
        rekey(*(["init"] if command[0] == "translate" else ["restore", "b"]))
    seen = threading.Event()

    def stall(call):
        if proxy.counts[operation] > {"PutItem": 200, "BatchGetItem": 2, "Scan": 4}[operation]:
            seen.wait(PATIENCE)
            seen.set()
        return call.forward()

    proxy.reset()
    proxy.hook = only(operation, stall)
    ours, theirs = pty.openpty()
    process = rekey.start(*command, "--concurrency", 1, "--work-dir", "w", stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):  # how a terminal ends
        while select.select([terminal], [], [], PATIENCE)[0]:
            shown += terminal.read(4096)
            if re.search(wanted, shown):
                seen.set()
    rekey.finish(process)
    assert re.search(wanted, shown)
