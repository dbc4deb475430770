"""The inputs of a load are one set of rows, less the orders that lost one to translate."""

import itertools
import json
import random
import resource

import pytest

from support.orders import ANN, COLUMNS, HEADER, NOON
from support.orders import fates, id_of, row
from support.orders import shop_fixture  # noqa: F401

IDS = "--store", "ids", "--id", "customer=user", "--id", "order=order"


def load_parts(shop, parts, *options, code=0, **popen):
    for name, text in parts.items():
        shop.rekey.write(f"parts/{name}.csv", text)
    words = "load", "orders", "parts", *COLUMNS, "--report", "r.json", *options
    shop.said = shop(*words, code=code, **popen).stderr
    report = json.loads(shop.rekey.read("r.json"))
    for rows in [file["rows"] for file in report["files"] if code != 1]:
        assert rows["read"] == rows["written"] + rows["rejected"] + rows["skipped"]
    return report


def test_an_order_in_two_files_is_stored_whole_also_under_resume(shop):
    other_header = f"item,time,order,user\nb,,{id_of(1)},\n"
    parts = {"a": HEADER + row(ANN, 1, item="a"), "b": other_header}
    assert load_parts(shop, parts, "--resume")["orders"] == fates(created=1)
    assert shop.cells("item") == {id_of(1): ["a", "b"]}
    assert [file["status"] for file in load_parts(shop, {}, "--resume")["files"]] == ["skipped"] * 2

    report = load_parts(shop, {"c": HEADER + row(ANN, 1, item="c")}, "--resume", "--overwrite")
    assert report["orders"] == fates(changed=1)
    assert shop.cells("item") == {id_of(1): ["a", "b", "c"]}
    (shop.rekey.folder / "parts/a.csv").unlink()
    assert load_parts(shop, {}, "--resume", code=3)["orders"] == fates(changed=1)


def test_exports_that_overlap_do_not_double_an_order(shop):
    order = row(ANN, 1) * 2 + row(ANN, 1, item="milk")
    flipped = "".join(",".join(line.split(",")[::-1]) + "\n" for line in (HEADER + order).split())
    report = load_parts(shop, {"a": HEADER + order, "b": HEADER + order, "c": flipped})
    assert shop.cells("item") == {id_of(1): ["tea", "tea", "milk"]}
    assert report["rows"]["skipped"] == 6 and "overlap" in shop.said


@pytest.mark.parametrize("later", [["tea"], ["jam"], ["tea", "milk", "jam"]])
def test_overlapping_exports_that_disagree_are_not_joined(shop, later):
    parts = {
        name: HEADER + row(ANN, 1) + "".join(row(ANN, 2, item=item) for item in items)
        for name, items in {"a": ["tea", "milk"], "b": later}.items()
    }
    load_parts(shop, parts, code=1)
    assert "line 2 of b.csv" in shop.said and "line 3 of b.csv" in shop.said
    assert shop.writes() == 0

    shop("load", "orders", "-", *COLUMNS, stdin="".join(parts.values()).encode())
    assert shop.cells("item") == {id_of(1): ["tea", "tea"], id_of(2): ["tea", "milk", *later]}


LATER = "2017-03-05T12:00:00Z"


def lines(order, *items, time=NOON):
    """An item is a product and a status."""
    return "".join(row(ANN, order, time, item.replace(" ", ",")) for item in items)


def load_two(shop, first, second, code=0):
    header = HEADER.replace("item", "item,status")
    load_parts(shop, {"a": header + first, "b": header + second}, code=code)


@pytest.mark.parametrize(
    "later",
    [
        lines(1, "tea new", "milk new", "jam new"),
        lines(1, "milk new"),
        lines(1, "tea new", "jam new"),
        lines(1, "milk sent", "tea sent"),
        lines(1, "jam new", time=LATER),
    ],
    ids=["added", "removed", "swapped", "status", "time"],
)
def test_two_versions_of_an_order_are_not_joined(shop, later):
    load_two(shop, lines(1, "tea new", "milk new"), later, code=1)
    assert "of b.csv looks like another version" in shop.said and shop.writes() == 0


@pytest.mark.parametrize("later", ["tea new,jam new,ham new,oil new", "tea old,jam old,ham old"])
def test_nor_are_they_in_exports_that_repeat_rows(shop, later):
    first = lines(1, "tea new", "jam new", "ham new") + lines(2, "tea new", "tea new")
    load_two(shop, first, lines(1, *later.split(",")), code=1)
    assert "of b.csv looks like another version" in shop.said


@pytest.mark.parametrize(
    "first, second",
    [
        (lines(1, "tea new", "milk new"), lines(1, "jam sent", "ham sent")),
        (lines(1, "tea new", "jam new"), lines(1, "tea new") + lines(2, "tea new", "tea new")),
        (lines(1, "tea new") + lines(1, "jam new", time=LATER), lines(1, "ham new")),
    ],
    ids=["other rows", "rows repeat anyway", "times vary anyway"],
)
def test_parts_are_joined_if_one_file_could_look_the_same(shop, first, second):
    load_two(shop, first, second)
    assert len(shop.cells("item")[id_of(1)]) == (first + second).count(id_of(1))
    assert "joined" in shop.said


@pytest.mark.parametrize("time", ["2017-03-04 12:00:00 +0000", "2017-03-04 13:00:00.25 +0100"])
def test_an_order_that_may_be_stored_without_its_id_is_not_stored_again(shop, time):
    shop.plant(ANN, f"ORDER#{time} UTC")
    shop.register(ANN, count=1)
    rows = row(ANN, 1) + row(ANN, 2, LATER)
    assert shop.load(rows, "--overwrite", code=3) == fates(created=1, rejected=1)
    assert "no ID in its key" in shop.said and shop.true_counts() == {ANN: 2}


def test_a_bad_row_takes_its_order_out_of_every_file(shop):
    parts = {
        "a": HEADER + row(ANN, 1) + row(ANN, 2),
        "b": HEADER.upper() + row(ANN, 3) + row(ANN, 1, "never"),
    }
    report = load_parts(shop, parts, code=1)
    assert [file["status"] for file in report["files"]] == ["failed"] * 2
    assert shop.writes() == 0 and shop.said.count("one set of rows") == 1

    assert load_parts(shop, {}, "--max-rejects", 1, code=3)["orders"] == fates(2, rejected=1)
    assert shop.rekey.read("rekey-work/a.csv.rejects.csv").decode() == HEADER + row(ANN, 1)
    assert b"line 3 of b.csv" in shop.rekey.read("rekey-work/a.csv.rejects.log")
    assert shop.rekey.read("rekey-work/b.csv.rejects.csv").startswith(b"USER,")


def test_a_thousand_parts_need_few_descriptors(shop):
    parts = {f"{n:04}": HEADER + row(ANN, n % 2, item=n) for n in range(1000)}
    load_parts(shop, parts, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert shop.cells("item") == {id_of(k): [str(n) for n in range(k, 1000, 2)] for k in (0, 1)}


def test_however_rows_are_split_and_sharded_the_orders_are_the_same(shop):
    chance = random.Random(1)
    users = [id_of(("user", n)) for n in range(6)]
    shop.register(*users)
    orders = [chance.randrange(15) for _ in range(60)]
    rows = [row(users[order % 6], order, item=n) for n, order in enumerate(orders)]
    cuts = [0, *sorted(chance.sample(range(1, 60), 5)), 60]
    parts = {n: HEADER + "".join(rows[a:b]) for n, (a, b) in enumerate(itertools.pairwise(cuts))}
    created = [load_parts(shop, parts, "--shard", f"{n}/2")["orders"]["created"] for n in (0, 1)]
    assert all(created) and sum(created) == len(set(orders))
    assert shop.load("".join(rows)) == fates(unchanged=len(set(orders)))


def test_shards_and_resume(shop):
    names = [shop.rekey.write(f"{n}.csv", HEADER + row(ANN, n)).name for n in range(4)]
    command = "load", "orders", *names, *COLUMNS, "--resume", "--quiet", "--metrics", "m.prom"
    for _ in range(2):
        for shard in "0/2", "1/2":
            assert shop(*command, "--shard", shard).stderr == ""
        assert shop.proxy.counts["Query"] == 1 and shop.true_counts() == {ANN: 4}

    shop.server.call("DeleteTable", TableName=shop.table)
    shop("init")
    shop.register(ANN)
    for shard in "0/2", "1/2":
        shop(*command, "--shard", shard)
    assert shop.true_counts() == {ANN: 4}
    shop(*command)
    assert b'rekey_orders{name="m",state="unchanged"} 4' in shop.rekey.read("m.prom")


# ---- Rows that translate has set aside ----


def translate(shop, name, rows, *options, code=0, header=HEADER):
    shop.rekey.write(f"old/{name}.csv", header + rows)
    words = f"old/{name}.csv", "--out-dir", "parts", "--max-rejects", 1, *options
    shop.rekey("translate", *IDS, *words, code=code)


def load_translations(shop, *options, code=0):
    """Gives the items of the orders that are stored."""
    shop("load", "users", "parts", "--user", "user", code=None)
    load_parts(shop, {}, *options, code=code)
    return sorted(shop.cells("item").values())


@pytest.mark.parametrize(
    "bad",
    [f"x,1,{NOON},b", f"5,1,{NOON},b,c", "5,1", f'5,"1",{NOON},"b"c', f'x,1,{NOON},"2,2"'],
)
def test_an_order_that_lost_a_row_is_left_out_and_named(shop, bad):
    shop.rekey("init", "--store", "ids")
    translate(shop, "a", f"6,2,{NOON},other\n{bad}\n", code=3)
    shop.rekey("lookup", "order", 1, "--store", "ids", code=3)
    translate(shop, "b", f"5,1,{NOON},a\n")
    assert load_translations(shop, code=3) == [["other"]]
    assert shop.rekey("lookup", "order", 1, "--store", "ids").stdout.strip() in shop.said
    assert "line 3 of old/a.csv" in shop.said

    translate(shop, "a", f"6,2,{NOON},other\n5,1,{NOON},b\n")
    assert load_translations(shop) == [["b", "a"], ["other"]]


@pytest.mark.parametrize(
    "bad, stored", [("x,#1,{0},b,de", [["fr"], ["two"]]), ("5,#1,{0},b,", [["two"]])]
)
def test_the_lost_row_is_read_with_its_scope_and_pattern(shop, bad, stored):
    kinds = "--kind", "order:integer", "--kind", "customer:integer"
    shop.rekey("init", "--store", "ids", *kinds, "--scoped", "order")
    rows = "5,#1,{0},de,de\n5,#1,{0},fr,fr\n5,#2,{0},two,de\n" + bad + "\n"
    options = "--scope", "order=shop", "--match", r"order=#(\d+)"
    translate(shop, "a", rows.format(NOON), *options, code=3, header=HEADER[:-1] + ",shop\n")
    assert load_translations(shop, "--raw-ids", code=3) == stored


def test_an_order_whose_id_was_not_translated_is_left_out_too(shop):
    shop.rekey("init", "--store", "ids")
    shop.rekey.write("old.csv", f"{HEADER}5,A1,{NOON},a\nx,A1,{NOON},b\n5,A2,{NOON},c\n")
    shop.rekey("translate", "old.csv", *IDS[:4], "-o", "moved.csv", "--max-rejects", 1, code=3)
    shop.rekey.write("parts/a.csv", shop.rekey.read("moved.csv"))
    assert load_translations(shop, "--raw-ids", code=3) == [["c"]]


def test_one_pipe_does_not_clear_the_note_of_another(shop):
    shop.rekey("init", "--store", "ids")
    parts = {
        "a": (f"5,1,{NOON},a\nx,1,{NOON},b\n", 3),
        "b": (f"5,2,{NOON},c\nx,2,{NOON},d\n", 3),
        "c": (f"5,3,{NOON},e\n", 0),
    }
    for name, (rows, code) in parts.items():
        words = "translate", "-", *IDS, "-o", "-", "--max-rejects", 1
        result = shop.rekey(*words, stdin=(HEADER + rows).encode(), code=code)
        shop.rekey.write(f"parts/{name}.csv", result.stdout)
    assert load_translations(shop, code=3) == [["e"]]


def test_a_row_lost_from_another_table_stops_no_order(shop):
    shop.rekey("init", "--store", "ids")
    shop.rekey.write("refunds.csv", "user,order,amount\n5,2,1\nx,1,2\n")
    shop.rekey("translate", "refunds.csv", *IDS, "-o", "r.csv", "--max-rejects", 1, code=3)
    translate(shop, "a", f"5,1,{NOON},a\n")
    assert load_translations(shop) == [["a"]]


def test_without_the_store_such_a_load_writes_nothing(shop):
    shop.rekey("init", "--store", "ids")
    translate(shop, "a", f"5,1,{NOON},a\nx,1,{NOON},b\n", code=3)
    (shop.rekey.folder / "ids").rename(shop.rekey.folder / "gone")
    assert load_translations(shop, code=1) == [] and "only its store" in shop.said


def test_a_job_leaves_such_an_order_out_and_its_check_audits_the_table(shop):
    shop.rekey("init", "--store", "ids")
    shop.rekey.write("old/a.csv", f"{HEADER}5,1,{NOON},a\nx,1,{NOON},b\n6,2,{NOON},c\n")
    shop.rekey.write("old/users.csv", "user\n5\n6\n")
    job = f"""
        store: ids
        input: old
        out-dir: new
        max-rejects: 1
        tables:
          - files: users.csv
            id: customer=user
            load-users: {{table: {shop.table}, user: user}}
          - files: a.csv
            id: [customer=user, order=order]
            load-orders: {{table: {shop.table}, user: user, order: order, time: time}}
    """
    shop.rekey.write("job.yml", job)
    shop.rekey("run", "job.yml", code=3)
    assert list(shop.cells("item").values()) == [["c"]]

    shop.rekey.write("old/a.csv", shop.rekey.read("old/a.csv").replace(b"x,", b"5,"))
    shop.rekey("translate", "old/a.csv", *IDS, "-o", "new/a.csv")
    assert ": missing" in shop.rekey("verify", "--job", "job.yml", code=3).stdout
    shop.rekey("run", "job.yml")
    shop.rekey("verify", "--job", "job.yml")
