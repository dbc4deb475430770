"""lookup, export, import, freeze and the check of a store, on both forms of store."""

import csv
import io
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import uuid

import pytest

from support.faults import Job, at_every_call, drafts
from support.ids import refusal, translate
from support.program import PATIENCE, ROOT, wait_until
from support.proxy import only, stale_reads

HEADER = "kind,old_id,new_id\n"
A, B, C = (str(uuid.UUID(int=n << 100)) for n in (10, 11, 12))
KEPT = ROOT / "tests/stores/format-1"


@pytest.fixture(params=["embedded", "dynamodb"])
def either_store(request, rekey):
    if request.param == "dynamodb":
        request.getfixturevalue("connect")(request.getfixturevalue("dynalite"))
    rekey("init")


def load(rekey, rows, *options, code=0):
    return rekey("import", "-", *options, stdin=(HEADER + rows).encode(), code=code)


def test_lookup_answers_line_for_line_and_creates_nothing(rekey, either_store):
    one, two = translate(rekey, [1, 2])
    result = rekey("lookup", "order", "002", "3", "x", "1", code=3)
    assert result.stdout == f"{two}\n\n\n{one}\n"
    assert "2 of 4 not found" in result.stderr
    piped = rekey("lookup", "order", stdin=b'\xef\xbb\xbf1.0\r\n\r\n"2"', code=3)
    assert piped.stdout == f"{one}\n\n{two}\n"
    back = rekey("lookup", "--reverse", "order", two.upper(), A, "x", one, two, code=3)
    assert back.stdout == "2\n\n\n1\n2\n"
    assert rekey("lookup", "--reverse", "customer", one, code=3).stdout == "\n"
    assert rekey("lookup", "--reverse", stdin=one.encode()).stdout == "order\t1\n"
    assert rekey("export").stdout == f"{HEADER}order,1,{one}\norder,2,{two}\n"


def test_lookup_never_gives_one_answer_for_two_lines(rekey):
    rekey("init")
    assert "stdin:2: a quote" in rekey("lookup", "order", stdin=b'1\n"2\n3"\n4\n', code=1).stderr


def test_lookup_escapes_on_a_terminal(rekey):
    rekey("init", "--kind", "sku:text")
    load(rekey, f"sku,a\u202eb,{A}\n")
    screen, terminal = pty.openpty()
    rekey("lookup", "--reverse", "sku", A, stdout=terminal)
    assert os.read(screen, 100).startswith(rb"a\xe2\x80\xaeb")
    os.close(screen)
    os.close(terminal)


def test_import_is_safe_to_repeat_and_a_dry_run_writes_nothing(rekey, either_store):
    rows = f"order,007,{A.upper()}\ncustomer,7,{B}\norder,7,{A}\n"
    counts = {"created": 2, "unchanged": 0, "repeated": 1, "respelt": 1, "conflicts": 0}
    for options in (["--dry-run"], []):
        load(rekey, rows, *options)
        assert rekey.report("stdin.import")["mappings"] == counts
    load(rekey, rows)
    again = counts | {"created": 0, "unchanged": 3, "repeated": 0}
    assert rekey.report("stdin.import")["mappings"] == again
    assert translate(rekey, [7]) == [A]


@pytest.mark.parametrize(
    "rule, ids, warning",
    [
        ("text", "7 C8", "has the rule text"),
        ("text", "7 008", None),
        ("text", "C8", None),
        ("mixed", "7 008", "1 ID is respelt"),
        ("mixed", "7 C8", None),
    ],
)
def test_import_warns_of_signs_of_another_rule(rekey, rule, ids, warning):
    rekey("init", "--kind", f"sku:{rule}")
    rows = "".join(f"sku,{id},{new}\n" for id, new in zip(ids.split(), (A, B)))
    said = load(rekey, rows, "--dry-run").stderr
    assert warning in said if warning else "rule" not in said
    assert load(rekey, rows, "--quiet").stderr == ""


def test_import_lists_every_problem_and_writes_nothing(rekey, either_store):
    load(rekey, f"order,1,{A}\n")
    before = rekey("export").stdout
    fresh = [str(uuid.UUID(int=n)) for n in range(1, 6)]
    rows = {
        f"order,2,{B}": None,
        f"order,1,{C}": f'in the store order "1" has {A}',
        f"customer,1,{A}": 'in the store order "1" has that UUID',
        f"order,02,{fresh[0]}": f'on line 2 order "2" has {B}',
        f"order,3,{B}": 'on line 2 order "2" has that UUID',
        f"order,0,{fresh[1]}": "missing value",
        f"order,C5,{fresh[2]}": "not a whole number",
        f"invoice,1,{fresh[3]}": "no kind",
        "order,4,secret": "not a UUID",
        "order,5": "expected 3 fields",
    }
    said = load(rekey, "\n".join(rows), code=1).stderr
    listed = dict(re.findall(r"stdin:(\d+): (.*)", said))
    assert len(listed) == len(rows) - 1
    for line, reason in enumerate(rows.values(), 2):
        assert not reason or reason in listed[str(line)]
    assert rekey("export").stdout == before
    assert "secret" not in str(rekey.report("stdin.import"))


def test_import_reads_a_crosswalk_as_a_spreadsheet_saves_it(rekey):
    rekey("init")
    text = f'Crosswalk\r\nNew ID;Note;Kind;Old ID\r\n"{A.upper()}";x; order ;12,0\r\n;;;\r\n'
    rekey("import", rekey.write("saved.csv", text.encode("utf-16")))
    rekey("import", "-", "--no-header", "--delimiter", "|", stdin=f"order|13|{B}".encode())
    assert translate(rekey, [12, 13]) == [A, B]


@pytest.mark.parametrize("rule", ["mixed", "text"])
def test_any_id_survives_export_and_import_and_none_is_a_formula(rekey, rule):
    chance = random.Random(rule)
    pieces = [*"=+-@'\",;| 01aé#", '="', "\u00a0"]
    ids = ["".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(3000)]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([id] for id in ["id", '"' * 400, *ids])
    rekey.write("in.csv", text.getvalue())
    command = "translate in.csv --id sku=id --delimiter , --max-rejects 50% -o -".split()
    for store in ("store", "copy"):
        rekey("init", "--kind", f"sku:{rule}", "--store", store)
    first = rekey(*command, code=None).stdout
    rekey("export", "-o", "ids.csv")
    assert (rekey.folder / "ids.csv").stat().st_mode & 0o777 == 0o600
    exported = list(csv.reader(io.StringIO(rekey.read("ids.csv").decode())))
    assert len(exported) > 1000 and not any(row[1][0] in "=+-@" for row in exported)
    rekey("import", "ids.csv", "--store", "copy")
    assert rekey(*command, "--store", "copy", code=None).stdout == first
    assert rekey("export", "--store", "copy").stdout.encode() == rekey.read("ids.csv")


def test_a_frozen_store_creates_nothing_until_undone(rekey, either_store):
    (known,) = translate(rekey, [1])
    rekey("freeze")
    assert translate(rekey, [1]) == [known]
    assert "frozen" in refusal(rekey, [2])
    load(rekey, f"order,1,{known}\n")
    assert "frozen" in load(rekey, f"order,2,{A}\n", "--dry-run", code=1).stderr
    rekey("freeze", "--undo")
    load(rekey, f"order,2,{A}\n")


@pytest.mark.parametrize(
    "command",
    [
        "export -o store/mappings",
        "verify --report ./store/witness",
        "verify --metrics link",
        "translate in.csv --id order=order_id -o store/mappings",
    ],
)
def test_nothing_is_written_over_the_store(rekey, command):
    rekey("init")
    known = translate(rekey, [1])
    (rekey.folder / "link").symlink_to("store/mappings")
    assert "part of the store" in rekey(*command.split(), code=2).stderr
    assert translate(rekey, [1]) == known


def test_a_signal_stops_an_import_that_waits_for_input(rekey):
    rekey("init")
    process = rekey.start("import", "-")
    wait_until((rekey.folder / "rekey-work").exists)
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM
    assert rekey.report("stdin.import")["status"] == "interrupted"


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("verify in.csv damaged.csv --id order=order_id", marks=pytest.mark.slow),
        pytest.param("import new.csv", marks=pytest.mark.slow),
        pytest.param("export", marks=pytest.mark.slow),
        pytest.param("lookup order 1 2", marks=pytest.mark.slow),
        f"lookup --reverse {A}",
    ],
)
def test_a_failed_allocation_never_gives_a_wrong_answer(rekey, command):
    rekey("init")
    load(rekey, f"order,1,{A}\norder,2,{B}\n")
    rekey.write("in.csv", "order_id\n1\n2\n3\n")
    rekey.write("damaged.csv", f"order_id\n{C}\n")
    rekey.write("new.csv", f"{HEADER}order,3,{C}\n")
    job = Job(rekey, "-", range(1, 2))
    job.command = rekey.program, *command.split()
    outcomes = set()
    for result in at_every_call(job, "alloc", "fail", code=3 if "verify" in command else 0):
        assert not drafts(rekey)
        if result.returncode == 1:
            assert "memory" in result.stderr or "cannot start a thread" in result.stderr
        else:
            outcomes.add((result.returncode, result.stdout))
    right = rekey(*command.split(), code=None)
    assert outcomes <= {(right.returncode, right.stdout)}


def test_others_faulty_items_are_never_passed_over(rekey, proxy, dynalite, table):
    for key, value in {"1": A, "customer#2": A, "3": "junk", "invoice#4": B}.items():
        dynalite.put(table, old_id=key, new_id=value)
    assert "serves both" in rekey("verify", code=3).stderr
    assert rekey.report("store.verify")["faults"] == {"bad_items": 2, "shared_uuids": 1}
    exported = rekey("export", code=3)
    assert len(exported.stdout.splitlines()) == 3 and "invoice#4" in exported.stderr
    assert "invoice#4" in load(rekey, f"order,9,{B}\n", code=1).stderr
    assert "serves 2 IDs" in rekey("lookup", "--reverse", A, code=3).stderr


def test_stale_reads_cause_no_false_misses(rekey, proxy):
    (known,) = translate(rekey, [1])
    proxy.hook = stale_reads
    rekey("verify", "in.csv", "in.out", "--id", "order=order_id")
    assert rekey("lookup", "order", "1").stdout == f"{known}\n"
    assert known in rekey("export").stdout


def test_import_fails_if_a_live_writer_wins_a_key(rekey, proxy, dynalite, table):
    def after_a_rival(call):
        if call.request["Item"]["old_id"]["S"] == "1":
            dynalite.put(table, old_id="1", new_id=B)
        return call.forward()

    proxy.hook = only("PutItem", after_a_rival)
    assert "another writer" in load(rekey, f"order,1,{A}\n", code=1).stderr
    assert dynalite.mappings(table) == {"1": B}


def test_the_kept_store_opens_whole_and_travels_to_dynamodb_and_back(rekey, connect, dynalite):
    """tests/stores/format-1 was written by the first release. It is never made again."""
    shutil.copytree(KEPT, rekey.folder, dirs_exist_ok=True)
    connect(dynalite)
    ids = "--id", "order=order", "--id", "customer=customer", "--id", "sku=sku"
    exported = rekey.read("export.csv")
    assert rekey("export", "--store", "store").stdout.encode() == exported
    init = rekey.report("stdout.export")["init_command"]
    for store in (rekey.env["REKEY_STORE"], "back"):
        subprocess.run(f"{init} --store {store}", shell=True, **at_home(rekey))
        rekey("import", "-", "--store", store, stdin=exported)
        exported = rekey("export", "--store", store).stdout.encode()
        assert exported == rekey.read("export.csv")
    for store in ("store", rekey.env["REKEY_STORE"], "back"):
        rekey("verify", "--store", store)
        result = rekey("translate", "source.csv", *ids, "-o", "-", "--store", store)
        assert result.stdout.encode() == rekey.read("translated.csv")
        rekey("lookup", "customer", "GUEST", "--store", store)  # mapped before it was a token


def at_home(rekey):
    return {"cwd": rekey.folder, "env": rekey.env, "check": True, "timeout": PATIENCE}


def test_the_commands_in_the_manual(rekey):
    page = (ROOT / "docs/reconcile.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    rekey.write("orders.csv", "order_id,customer_id\n1001,C-7\n1002,GUEST\n")
    rekey.write("crm.csv", f"legacy_no,guid\nC-8,{A}\n")
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], **at_home(rekey))
    assert rekey("lookup", "customer", "C-8", "--store", "ids").stdout == f"{A}\n"


def test_a_store_of_a_newer_format_is_refused(rekey, proxy, dynalite, table):
    dynalite.put(table, old_id="rekey#settings#2", settings='{"format": 3}')
    assert "from a newer rekey" in rekey("export", code=1).stderr
