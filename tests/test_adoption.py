"""Bringing UUIDs into a store: crosswalks, several files, and `verify --repair`."""

import os
import random
import shutil
import uuid

import pytest

from support import dumps
from support.exports import BOTH, ORDER, is_known, orders, translate

A, B, C = (str(uuid.UUID(int=n << 100 | 0xABCDEF)) for n in (1, 2, 3))
HEADER = "kind,old_id,new_id\n"
CROSSWALK = "--id", "order=Legacy No", "--uuid", "guid"


@pytest.fixture(params=["folder", "table"])
def store(request, rekey):
    if request.param == "table":
        request.getfixturevalue("proxy")
    rekey("init")


def mappings(rekey):
    return rekey("export").stdout.split()[1:]


# ---- import ----


def test_a_crosswalk_of_two_columns(rekey, store):
    rekey.write("crm.csv", f"Monday\nGUID;name;legacy_no\n{A.upper()};Ann;007\n{B};Bob;8\n")
    rekey("import", "crm.csv", *CROSSWALK)
    assert mappings(rekey) == [f"order,7,{A}", f"order,8,{B}"]


@pytest.mark.parametrize("cell", ["", "GUEST", "(null)", "-"])
def test_a_crosswalk_cannot_give_all_guests_one_uuid(rekey, cell):
    rekey("init", "--kind", "order:mixed", "--null", "order=GUEST")
    rekey.write("crm.csv", f"legacy_no,guid\n7,{A}\n{cell},{B}\n")
    assert "crm.csv:3" in rekey("import", "crm.csv", *CROSSWALK, code=1).stderr
    assert not mappings(rekey)


@pytest.mark.parametrize(
    "column, id, doubt",
    [("no", "+7001", "doubtful-id"), ("customer_id", "7001", "swapped-columns")],
)
def test_a_crosswalk_is_doubted_as_a_source_is(rekey, column, id, doubt):
    rekey("init", "--kind", "order:mixed", "--kind", "customer:mixed")
    rekey.write("crm.csv", f"{column},guid\n{id},{A}\n")
    command = "import", "crm.csv", "--id", f"order={column}", "--uuid", "guid"
    assert f"--allow {doubt}" in rekey(*command, code=1).stderr and not mappings(rekey)
    rekey(*command, "--allow", doubt)
    assert rekey.report("crm.csv.import")["overruled"] == [doubt] and len(mappings(rekey)) == 1


def test_zeros_in_a_crosswalk_are_no_uuid(rekey):
    rekey("init")
    rekey.write("crm.csv", f"legacy_no,guid\n7,{A}\n8,{uuid.UUID(int=0)}\n")
    assert "crm.csv:3" in rekey("import", "crm.csv", *CROSSWALK, code=1).stderr


@pytest.mark.parametrize("options", [CROSSWALK[:2], CROSSWALK[2:], (*CROSSWALK, *ORDER)])
def test_a_crosswalk_needs_one_kind_and_both_columns(rekey, options):
    assert "--uuid COLUMN" in rekey("import", "crm.csv", *options, code=2).stderr


@pytest.mark.parametrize(
    "last, says",
    [
        (f"{HEADER}order,3,{A}\n", "on line 2 of in/a.csv"),
        (f"{HEADER}order,1,{C}\n", "on line 2 of in/a.csv"),
        ("something else\n", "in/z.csv could not be read"),
    ],
)
def test_the_files_of_a_folder_stand_or_fall_together(rekey, last, says):
    rekey("init")
    rekey.write("in/a.csv", f"{HEADER}order,1,{A}\n")
    rekey.write("in/b/b.csv", f"{HEADER}order,2,{B}\norder,1,{A}\n")
    rekey.write("in/z.csv", last)
    assert says in rekey("import", "in", code=1).stderr and not mappings(rekey)
    assert rekey.report("files.import")["rows"]["written"] == 0
    (rekey.folder / "in/z.csv").unlink()
    rekey("import", "in")
    assert mappings(rekey) == [f"order,1,{A}", f"order,2,{B}"]


def test_an_import_can_be_held_to_a_count_of_rows(rekey):
    rekey("init")
    rekey.write("ids.csv", f"{HEADER}order,1,{A}\n")
    assert "cut off" in rekey("import", "ids.csv", "--expect-rows", 2, code=1).stderr
    assert not mappings(rekey)


def test_a_second_import_gives_way(rekey, store):
    first = rekey.start("import", "-")
    first.stdin.write(f"{HEADER}order,1,{A}\n".encode() + f"order,1,{A}\n".encode() * 40_000)
    first.stdin.flush()  # more than a pipe holds, so it is reading by now
    rekey("import", "-", stdin=f"{HEADER}order,2,{A}\n".encode(), code=75)
    rekey.finish(first)
    assert mappings(rekey) == [f"order,1,{A}"]


# ---- verify --repair ----


def lose_the_store(rekey):
    shutil.rmtree(rekey.folder / "store")
    rekey("init")


REPAIR = "verify", "in.csv", "out.csv", *BOTH, "--repair"


def repair(rekey, code=0):
    return rekey(*REPAIR, "--allow", "row-order", code=code).stderr


def test_a_translation_gives_its_mappings_back(rekey, store):
    other = "--store", "other"
    rekey("init", *other)
    translate(rekey, orders(range(1, 301)) + b'"7",,"a\nb"', *other, ids=BOTH)
    shown = rekey("export", *other).stdout.split()[1:]
    rekey("import", "-", stdin=(HEADER + "\n".join(shown[::3]) + "\n").encode())
    repair(rekey)
    assert mappings(rekey) == shown
    assert rekey.report("out.csv.verify")["mappings"]["created"] == len(shown) - len(shown[::3])
    rekey("verify", "in.csv", "out.csv", *BOTH)


@pytest.mark.parametrize("target", ["new", "dynamodb://{}"])
def test_a_job_gives_back_scoped_and_embedded_ids(rekey, connect, dynalite, table, target):
    rekey(*dumps.INIT)
    rekey.write("job.yml", dumps.JOB)
    for path, text in dumps.make_dump(5).items():
        rekey.write(f"dump/{path}", text)
    rekey("run", "job.yml")
    shown = mappings(rekey)
    connect(dynalite)
    rekey.env["REKEY_STORE"] = target.format(table)
    rekey(*dumps.INIT)
    rekey("verify", "--job", "job.yml", "--repair", "--allow", "row-order")
    assert mappings(rekey) == shown


DAMAGES = {
    "a changed cell": lambda rows: [*rows[:-1], rows[-1].replace(b",x", b",y")],
    "a missing row": lambda rows: rows[:3] + rows[4:],
    "an extra row": lambda rows: rows + rows[-1:],
    "a cut": lambda rows: [*rows[:-1], rows[-1][:20]],
    "no UUID": lambda rows: [*rows[:-1], b"z" + rows[-1][1:]],
    "two UUIDs for one ID": lambda rows: [*rows[:-1], A.encode() + rows[-1][36:]],
    "one UUID for two IDs": lambda rows: [row.replace(rows[1][:36], rows[3][:36]) for row in rows],
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_nothing_is_adopted_from_files_that_differ_or_conflict(rekey, damage):
    rekey("init")
    translate(rekey, orders(range(1, 21)), ids=BOTH)
    lose_the_store(rekey)
    rekey.write("out.csv", b"".join(damage(rekey.read("out.csv").splitlines(keepends=True))))
    assert "nothing was adopted" in repair(rekey, code=3) and not mappings(rekey)


def test_nothing_is_adopted_once_an_id_has_a_second_uuid(rekey):
    rekey("init")
    translate(rekey, orders([1, 2]), ids=BOTH)
    lose_the_store(rekey)
    rekey("translate", "-", *ORDER, "-o", "-", stdin=b"id\n2\n")
    assert "wrong UUID" in repair(rekey, code=3) and not is_known(rekey, 1)


def test_rows_that_differ_only_in_lost_ids_are_doubted(rekey):
    rekey("init")
    translate(rekey, "id,cust,note\n1,7,a\n2,8,b\n3,9,a", ids=BOTH)
    shown = mappings(rekey)
    lose_the_store(rekey)
    said = rekey(*REPAIR, code=1).stderr
    assert "in.csv:4: this row differs from that on line 2" in said and not mappings(rekey)
    repair(rekey)
    assert mappings(rekey) == shown
    assert rekey.report("out.csv.verify")["overruled"] == ["row-order"]


def test_rows_are_told_apart_by_any_cell_or_known_id(rekey):
    rekey("init")
    translate(rekey, "id,cust,note\n1,7,a\n1,7,a\n2,8,a\n3,8,b\n", ids=BOTH)
    shown = mappings(rekey)
    lose_the_store(rekey)
    rekey("import", "-", stdin=(HEADER + next(m for m in shown if "customer,7," in m)).encode())
    rekey(*REPAIR)
    assert mappings(rekey) == shown


@pytest.mark.parametrize("seed", range(int(os.environ.get("REKEY_SHUFFLES", 12))))
def test_no_order_of_the_rows_gives_a_wrong_mapping(rekey, seed):
    chance = random.Random(seed)
    rekey("init")
    cells = ((id, chance.randint(7, 8), chance.choice("aaab")) for id in range(1, 4))
    translate(rekey, "id,cust,note\n" + "".join("%d,%d,%s\n" % row for row in cells), ids=BOTH)
    shown = mappings(rekey)
    lose_the_store(rekey)
    header, *rows = rekey.read("out.csv").splitlines(keepends=True)
    rekey.write("out.csv", header + b"".join(chance.sample(rows, len(rows))))
    rekey(*REPAIR, code=None)
    assert mappings(rekey) in (shown, [])
