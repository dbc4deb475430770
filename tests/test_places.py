"""Where IDs are: scopes, patterns and --no-create; and the way back."""

import gzip
import os
import stat
import uuid

import pytest

from support.exports import BOTH, ORDER, is_known, masked, orders, refuse, rows, translate

SCOPE = *ORDER, "--scope", "order=shop"
LENIENT = "--max-rejects", "99"


def keys(rekey):
    return sorted(line.split(",")[1] for line in rekey("export").stdout.split()[1:])


@pytest.fixture
def scoped(rekey):
    rekey("init", "--kind", "order:mixed", "--kind", "customer:integer", "--scoped", "order")


@pytest.fixture
def plain(rekey):
    rekey("init", "--kind", "order:mixed", "--kind", "customer:text")


# ---- Scopes. These spellings are permanent. ----


@pytest.mark.parametrize(
    "scope, id, key",
    [
        ("de", "1001", "de/1001"),
        (' " de " ', "001001.0", "de/1001"),
        ("DE", "a/b", "DE/a/b"),
        ("007", "1", "7/1"),
        ("'7.0", "1", "7/1"),
        ("0", "1", "0/1"),
        ("000.0", "1", "0/1"),
        ("köln", "é", "köln/é"),
        ("s" * 398, "1", "s" * 398 + "/1"),
    ],
)
def test_the_spelling_of_a_scoped_id(rekey, scoped, scope, id, key):
    translate(rekey, f"shop,id\n{scope},{id}\n", ids=SCOPE)
    assert keys(rekey) == [key]
    given = rekey.read("out.csv").split(b",")[-1].decode()
    scope = scope.strip(' "')
    assert rekey("lookup", "order", f"{scope}/{id}").stdout == given
    fixed = *ORDER, "--scope-is", f"order={scope}"
    translate(rekey, f"id\n{id}\n", ids=fixed)
    assert rekey.read("out.csv").decode() == f"id\n{given}"


@pytest.mark.parametrize("scope", ["", "NULL", "a/b", "1.2E+11", "#REF!", "s" * 399, "abc#d"])
def test_a_bad_scope_beside_an_id_makes_a_bad_row(rekey, scoped, scope):
    translate(rekey, f"shop,id,t\nde,1,a\n{scope},2,b\n{scope},,c\n", *LENIENT, ids=SCOPE, code=3)
    assert rows(rekey) == (3, 2, 1, 0) and keys(rekey) == ["de/1"]


def test_a_repeated_cell_under_another_scope_is_another_id(rekey, scoped):
    translate(rekey, "id,shop\n1,de\n1,uk\n1,uk\n1,de\n", ids=SCOPE)
    assert masked(rekey.read("out.csv")) == b"id,shop\n<1>,de\n<2>,uk\n<2>,uk\n<1>,de\n"


@pytest.mark.parametrize(
    "options, code, says",
    [
        (ORDER, 1, "add --scope order=COLUMN"),
        ((*SCOPE, "--id", "customer=cust", "--scope", "customer=shop"), 1, "has no scopes"),
        ((*SCOPE, "--scope-is", "order=de"), 2, "two scopes"),
        ((*SCOPE, "--scope", "ordr=shop"), 2, "no --id has that kind"),
        ((*ORDER, "--scope", "order=id"), 2, "its own scope"),
        ((*ORDER, "--scope", "shop"), 2, "KIND=COLUMN"),
        ((*ORDER, "--scope-is", "order=a/b"), 2, "is no scope"),
    ],
)
def test_scopes_must_fit_the_kinds(rekey, scoped, options, code, says):
    assert says in refuse(rekey, "shop,id,cust\nde,1,2\n", ids=options, code=code)
    assert not keys(rekey)


def test_scoped_ids_move_between_stores_and_need_their_scope(rekey, scoped):
    translate(rekey, "shop,id\nde,1\n", ids=SCOPE)
    exported = rekey("export")
    rekey(*exported.stderr.split("run: rekey ")[1].splitlines()[0].split(), "--store", "new")
    rekey("import", "-", "--store", "new", stdin=exported.stdout.replace("de/1", "de/01").encode())
    assert rekey("export", "--store", "new").stdout == exported.stdout
    assert "SCOPE/ID" in rekey("lookup", "order", "1", code=3).stderr
    unscoped = f"kind,old_id,new_id\norder,2,{uuid.uuid4()}\n".encode()
    assert "SCOPE/ID" in rekey("import", "-", stdin=unscoped, code=1).stderr


# ---- Patterns ----


@pytest.mark.parametrize(
    "pattern, cell, expected",
    [
        (r"\d+", "7;08 7", "<1>;<2> <1>"),
        (r"\d+", "0;7", "0;<1>"),
        (r"\d+", "none", "none"),
        (r"#(\d+)", ' "a ""#7"", 9 #8" ', ' "a ""<1>"", 9 <2>" '.replace("<", "#<")),
        (r"a(\d)|b(\d)", "a7 b8 c9", "a<1> b<2> c9"),
        (r'x"y', '"x""y x""y"', '"<1> <1>"'),
        (r"(?i)ü(\d)", "Ü7", "Ü<1>"),
        (r"o=(\d*)", "o= o=7", "o= o=<1>"),
    ],
)
def test_only_the_matches_change(rekey, plain, pattern, cell, expected):
    content, expected = (os.fsencode(f"t,id\nz,{text}\n") for text in (cell, expected))
    translate(rekey, content, "--match", f"ID={pattern}")
    assert masked(rekey.read("out.csv")) == expected
    rekey("verify", "in.csv", "out.csv", *ORDER, "--match", f"id={pattern}")


@pytest.mark.parametrize(
    "match, cell, code, says",
    [
        ("id=(", "1", 2, "is bad at byte 1"),
        (r"id=\d*", "1", 2, "can match an empty text"),
        (r"id=(?=(\d))", "1", 2, "can match an empty text"),
        (r"t=\d+", "1", 2, "no --id has that column"),
        (r"id=(a+)+\d", "a" * 60 + "!1", 1, "in.csv:2: --match id: the pattern gave up"),
        (r"id=o(\d)|\d", "7", 1, "no group"),
        (r"id=\d", "1 " * 100_001, 1, "limit of 100,000 IDs"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_pattern_that_cannot_work_says_why(rekey, plain, match, cell, code, says):
    assert says in translate(rekey, f"id,t\n{cell},a\n", "--match", match, code=code).stderr


def test_one_bad_match_creates_nothing_from_its_row(rekey, plain):
    translate(rekey, "id\n1\n2 1.0E+9\n", "--match", r"id=\S+", *LENIENT, code=3)
    assert keys(rekey) == ["1"]


# ---- --no-create ----


@pytest.mark.parametrize("threads", [1, 7])
def test_an_unknown_id_rejects_its_row_and_nothing_is_created_from_it(rekey, plain, threads):
    translate(rekey, "cust\nann\n", ids=("--id", "customer=cust"))
    kinds = ["ann", "bob", "", "ann,surplus", "bob", "ann"]
    lines = [f"{n},{kinds[n % 6]},x\n" for n in range(1, 30_001)]
    options = *BOTH, "--no-create", "customer", "--drop", "t", "--threads", threads
    translate(rekey, "id,cust,t\n" + "".join(lines), "--max-rejects", "50%", ids=options, code=3)
    bad = [line for line in lines if "bob" in line or "surplus" in line]
    assert rekey.read("rekey-work/out.csv.rejects.csv").decode() == "id,cust,t\n" + "".join(bad)
    assert rekey.report("out.csv")["ids"] == {
        "order": {"translated": 15_000, "missing": 0, "created": 15_000},
        "customer": {"translated": 10_000, "missing": 5_000, "created": 0},
    }
    assert not is_known(rekey, 1) and is_known(rekey, 2)
    rekey("verify", "in.csv", "out.csv", *options)


# ---- The way back ----


def back(rekey, content, *options, ids=ORDER, code=0):
    rekey.write("new.csv", content)
    return rekey("translate", "--reverse", "new.csv", *ids, "-o", "old.csv", *options, code=code)


def test_the_way_back_gives_the_stored_spelling_as_private_text(rekey, plain):
    translate(rekey, 'id,cust\n007,"a,b"\n"8",=1+1\nNULL,"say ""x"""\n', ids=BOTH)
    back(rekey, rekey.read("out.csv").replace(b'"', b"").upper(), ids=BOTH)
    assert rekey.read("old.csv") == b'ID,CUST\n7,"a,b"\n8,\'=1+1\nNULL,"say ""x"""\n'
    assert stat.S_IMODE((rekey.folder / "old.csv").stat().st_mode) == 0o600
    assert rekey.report("old.csv")["ids"]["order"] == {"translated": 2, "missing": 1, "created": 0}


def test_what_has_no_way_back_makes_a_bad_row(rekey, scoped):
    translate(rekey, "shop,id,cust\nde,1,2\n", ids=(*SCOPE, "--id", "customer=cust"))
    _, order, customer = rekey.read("out.csv").decode().split()[1].split(",")
    cells = f"de,{uuid.uuid4()}", f"de,{order}", f"de,{customer}", f"uk,{order}", "de,1"
    back(rekey, "\n".join(["shop,id", *cells, ""]), *LENIENT, ids=SCOPE, code=3)
    assert rekey.read("old.csv") == b"shop,id\nde,1\n" and len(keys(rekey)) == 2
    causes = "unknown UUID", "UUID of another kind", "UUID of another scope", "not a UUID"
    assert rekey.report("old.csv")["rejects"] == dict.fromkeys(causes, 1)


def test_a_pattern_for_uuids_leaves_other_uuids_alone(rekey, plain):
    other = uuid.uuid4()
    translate(rekey, f"id\n/o/7?visit={other}\n", "--match", r"id=/o/(\d+)")
    back(rekey, rekey.read("out.csv"), "--match", r"id=/o/(\d+)", code=1)
    back(rekey, rekey.read("out.csv"), "--match", r"id=/o/([-\w]+)")
    assert rekey.read("old.csv") == rekey.read("in.csv")


def test_a_pipe_goes_back_too(rekey, plain):
    content = orders(range(1, 40_001))
    translate(rekey, content)
    piped = rekey("translate", "--reverse", "-", *ORDER, "-o", "-", stdin=rekey.read("out.csv"))
    assert piped.stdout.encode() == content


def test_many_files_take_one_scan_and_a_bad_one_does_not_stop_the_others(rekey, proxy):
    files = {f"{n}.csv.gz": orders(range(20 * n + 1, 20 * n + 30)) for n in range(5)}
    for name, content in files.items():
        rekey.write(f"in/{name}", gzip.compress(content))
    rekey("translate", "in", *ORDER, "--out-dir", "out")
    proxy.reset()
    rekey("translate", "--reverse", "out/0.csv.gz", *ORDER, "-o", "-")
    for_one = proxy.counts["Scan"]

    rekey.write("out/1.csv", b"id,cust,note\n" + b"7,7,7\n" * 1000)
    rekey.write("out/2.csv", gzip.decompress(rekey.read("out/4.csv.gz")) + b'"never closed')
    rekey("translate", "--reverse", "out", *ORDER, "--out-dir", "back", code=1)
    assert proxy.counts["Scan"] == 2 * for_one > 0
    assert {name: gzip.decompress(rekey.read(f"back/{name}")) for name in files} == files
