"""Legacy IDs that would survive translation in another column."""

import os
import random

import pytest

from support.exports import BOTH, ORDER, is_known, masked, refuse, translate

IDS = range(7100, 7112)


@pytest.fixture(autouse=True)
def store(rekey):
    rekey("init", "--kind", "order:mixed", "--kind", "customer:integer")


def export(pairs):
    return "id,ref\n" + "".join(f"{id},{ref}\n" for id, ref in pairs)


def repeating(ids, ref="SO{}", id="{}"):
    return [(id.format(n), ref.format(n)) for n in ids]


def unrelated(count):
    return repeating(range(1, count + 1), "none")


LEAKS = {
    "a copy": repeating(IDS, "{}"),
    "a prefix": repeating(IDS),
    "a line number": repeating(IDS, "#{}.1", "#{}"),
    "the number of a name": repeating(IDS, "{}", "#{}"),
    "one name, in every row": repeating([1001], "#{}.1", "#{}"),
    "another prefix": repeating(IDS, "inv{}", "SO-00{}"),
    "a link": repeating(IDS, '"https://shop.example/orders/{}?a=1,2"'),
    "zeros in the copy": repeating(IDS, "SO000{}"),
    "zeros in the ID": repeating(IDS, id="000{}.0"),
    "after a near miss": repeating(IDS, "9{0}-{0}"),
    "three IDs": repeating(IDS[:3]) + unrelated(500),
    "three IDs of three digits": repeating([501, 622, 733]) + unrelated(400),
    "three short IDs, in every row": repeating([1, 2, 3]),
    "one long ID, in every row": repeating([71001]) * 2,
    "one long order that fills the first rows": repeating([71001]) * 1500 + unrelated(9),
    "beside another row's ID": [(n, f"{n} replaces {n - 1}") for n in IDS],
    "words": [(name, f"{name}@shop.example") for name in ("ada", "bob", "cyd")],
    "a long cell": repeating(IDS, "x" * 61 + "{}" + "y" * 70),
    "a column that is mostly empty": repeating(IDS) + repeating(range(1, 900), ""),
    "beside rows with no ID": repeating(IDS) + [("", "none")] * 900,
    "up to row 1000": repeating(range(1, 998), "") + repeating(IDS) + unrelated(50_000),
}

NO_LEAKS = {
    "a digit before": repeating(IDS, "9{}"),
    "a digit after": repeating(IDS, "{}0"),
    "a digit before the zeros": repeating(IDS, "100{}"),
    "two IDs, however often": repeating(IDS[:2]) * 200 + unrelated(1),
    "another row's ID": [(n, n + 1) for n in IDS],
    "a quantity that counts up at first": repeating([1, 2, 3]) + repeating(range(4, 30), "1"),
    "a frequent ID and a frequent quantity": [(1, 1)] * 900 + [(n, n % 3) for n in range(2, 99)],
    "a counter that runs close by": [(n, n + 1 + n * 7 % 5 - n // 9 % 4) for n in range(900, 5000)],
    "one name, and its number by chance": repeating([2024], "{}-01-05", "#{}"),
    "a year that ends the ID": [(f"{n}-{n + 9000}", n + 9000) for n in IDS],
    "a short number without its prefix": repeating(range(1, 99), "{}", "A{}"),
    "a part of a word": [(name, f"{name}ny") for name in ("ben", "dan", "jen", "ken")],
}


@pytest.mark.parametrize("pairs", LEAKS.values(), ids=LEAKS)
def test_a_leak_fails_the_file_before_anything_is_created(rekey, pairs):
    assert "'ref' (order)" in refuse(rekey, export(pairs), "--max-rejects", "100%")
    assert not is_known(rekey, pairs[0][0])


@pytest.mark.parametrize("pairs", NO_LEAKS.values(), ids=NO_LEAKS)
def test_a_likeness_is_no_leak(rekey, pairs):
    translate(rekey, export(pairs))
    assert rekey.report("out.csv")["rows"]["written"] == len(pairs)


def test_the_message_names_every_column_and_every_way_out(rekey):
    rows = "".join(f"{n},{n},{n + 500},SO{n},u{n + 500}@shop.example,x\n" for n in IDS)
    stderr = refuse(rekey, ",id,cust,ref,mail,note\n" + rows, ids=BOTH)
    assert "'' (order), 'ref' (order), 'mail' (customer). " in stderr
    assert all(option in stderr for option in ("--id", "--drop", "--keep"))
    assert "71" not in rekey.report("out.csv")["error"]
    options = "--drop", "", "--keep", "ref", "--drop", "MAIL"
    translate(rekey, rekey.read("in.csv"), *options, ids=BOTH)
    assert masked(rekey.read("out.csv")).splitlines()[1] == b",<1>,<2>,SO7100,,x"


@pytest.mark.parametrize(
    "way_out, row",
    [("--drop ref", b"<1>,"), ("--keep ref", b'<1>,"7100"'), ("--id order=ref", b'<1>,"<1>"')],
)
def test_each_way_out(rekey, way_out, row):
    translate(rekey, export(repeating(IDS, '"{}"')), *way_out.split())
    assert masked(rekey.read("out.csv")).splitlines()[:2] == [b"id,ref", row]


def test_long_rows_in_a_pipe_are_checked_before_any_is_shown(rekey):
    content = export(repeating(range(1, 1001), "x" * 3000 + "{}")).encode()
    result = rekey("translate", "-", *ORDER, "-o", "-", stdin=content, code=1)
    assert "'ref' (order)" in result.stderr and not result.stdout


def test_a_dry_run_finds_a_leak_in_a_file_with_no_header(rekey):
    options = "--no-header", "--delimiter", ",", "--dry-run"
    content = export(repeating(IDS)).removeprefix("id,ref\n")
    assert "'2' (order)" in refuse(rekey, content, *options, ids=("--id", "order=1"))


@pytest.mark.parametrize("threads", [1, 64])
@pytest.mark.parametrize("leaked, code", [(2, 0), (3, 1)])
def test_a_few_leaks_far_apart_count_alike_on_any_threads(rekey, threads, leaked, code):
    late = {30_000, 55_000, 79_999} - ({55_000} if leaked == 2 else set())
    pairs = [(n, f"about {n}" if n in late else "ok") for n in range(10_000, 80_000)]
    stderr = translate(rekey, export(pairs), "--threads", threads, code=code).stderr
    assert ("in.csv:20002: other columns" in stderr) == bool(code)


def test_what_a_pattern_leaves_is_searched(rekey):
    options = "--id", "order=ref", "--match", r"ref=/orders/(\d+)"
    assert "'ref' (order)" in refuse(rekey, export(repeating(IDS, "/orders/{0}?o={0}")), *options)
    translate(rekey, export(repeating(IDS, "/orders/{0} /orders/{0}")), *options)


def test_a_scoped_id_leaks_without_its_scope(rekey):
    rekey("init", "--kind", "sale:integer", "--scoped", "sale")
    ids = "--id", "sale=id", "--scope-is", "sale=de"
    assert "'ref' (sale)" in refuse(rekey, export(repeating(IDS)), ids=ids)


@pytest.mark.parametrize("seed", range(int(os.environ.get("REKEY_LEAK_ROUNDS", 12))))
def test_numbers_that_meet_by_chance_are_no_leak(rekey, seed):
    rng = random.Random(seed)
    first, customers = rng.choice([1, 100, 1001, 10_000]), rng.choice([9, 90, 2000, 50_000])
    lines = ["id,cust,qty,price,day,zip,sku,token,street\n"]
    for order in range(first, first + rng.choice([10, 100, 3000])):
        customer = 1 + int(customers * rng.random() ** 3)
        home = random.Random(f"{seed} {customer}")  # it is the same in all of a customer's rows
        postcode, house = home.randrange(10**5), int(home.expovariate(0.03)) + 1
        lines += [
            f"{order},{customer},{int(rng.expovariate(0.5)) + 1},{rng.expovariate(0.01):.2f},"
            f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},{postcode:05},"
            f"SKU-{rng.randrange(10**4)},{rng.getrandbits(64):x},{house} High St\n"
            for _ in range(rng.randint(1, 3))
        ]
    translate(rekey, "".join(lines), ids=BOTH)
