"""Files that can be read, but would probably be misread; and the sound files most like them."""

import gzip
import json
import re
from typing import NamedTuple

import pytest

from support.exports import BOTH, ORDER, UUID_BYTES, is_known, masked, refuse, translate
from support.orders import ANN, BOB, COLUMNS, HEADER, fates, row
from support.orders import shop_fixture  # noqa: F401

TWO = " ".join(BOTH)
NAMED = "--id order=order_id"


@pytest.fixture(autouse=True)
def store(rekey):
    kinds = "order:mixed", "customer:mixed", "eu_customer:mixed", "invoice:integer", "code:text"
    rekey("init", *(f"--kind={kind}" for kind in kinds))


def export(header, count, line, first=71001):
    return f"{header}\n" + "".join(f"{line(n)}\n" for n in range(first, first + count))


class Doubt(NamedTuple):
    name: str
    line: int
    remedy: str
    content: str
    options: str = "--id order=id"


SWALLOWED = 'id\tcust\titem\n71001\t31\t"Best mug\n71002\t\tLamp\n\n71003\t33\tMonitor 27"\n'
NOTES = export("id,notes", 400, lambda n: f"{n},leave at the door")
LAST_IS_ID = export("t,id", 11, lambda n: f"a,{n}")
PARENTS = export("order_id,parent_order_id", 60, lambda n: f"{n},{'' if n % 3 else n - 2}")
REPLACING = export("id,t", 60, lambda n: f"{n},replaces order {n - 4}")
UUID = "9466b527-ec74-40ae-9f0e-163d23a77192"
LINKS = r"--id order=t --match t=/o/(\d+)"

DOUBTS = {
    "a stray quote": Doubt("swallowed-rows", 2, "--no-quotes", SWALLOWED, TWO),
    "ditto marks": Doubt("swallowed-rows", 2, "--no-quotes", 'id,t,n\r\n71,",1\r\n72,",2\r\n'),
    "a position": Doubt("no-header", 2, "--no-header", "\n1,b\n8,c\n", "--id order=1"),
    "a sorted export": Doubt("data-above-header", 1, "line 3", "1001,5,a\n1002,,b\nid,cust,t\n"),
    "joined exports": Doubt(
        "data-above-header", 2, "line 3", "No,Who\n1001,5\nid,cust\n1003,7\n", TWO
    ),
    "one column, sorted": Doubt("data-above-header", 1, "line 2", "1001\nid\n"),
    "no footer": Doubt(
        "data-in-footer", 3, "--skip-footer", f"id\nA1\n{UUID}\n", "--id code=id --skip-footer 1"
    ),
    "translated links": Doubt("within-uuid", 3, "--match", f"t\n/o/71\n/o/{UUID}\n", LINKS),
    "totals": Doubt("totals", 4, "--skip-footer", "id,t\n71,9\nC72,4\nTotal,13\n,\n"),
    "two rows of totals": Doubt("totals", 6, "--skip-footer", "id\n7\n8\n9\nNet\nTotal\n"),
    "a count of rows": Doubt("totals", 3, "--skip-footer", "id\n71\n(1 row)\n"),
    "totals of text": Doubt("totals", 3, "--skip-footer", "id,t\nA1,9\nSumme,9\n", "--id code=id"),
    "cut at a block": Doubt("cut-off", 342, "fetch it again", NOTES[:8192]),
    "cut in an ID": Doubt("cut-off", 12, "fetch it again", LAST_IS_ID[:-2]),
    "swapped": Doubt(
        "swapped-columns", 1, "--id", "customer_id\n31\n", "--id order=customer_id"
    ),
    "swapped, in capitals": Doubt(
        "swapped-columns", 1, "--id", "SHIP_ORDERNO\n31\n", "--id customer=SHIP_ORDERNO"
    ),
    "swapped, in camel case": Doubt(
        "swapped-columns", 1, "--id", "billingCustomerRef\n31\n", "--id order=billingCustomerRef"
    ),
    "two shops": Doubt("several-shops", 4, "--scope", "Shop ID,id\nde,71\nde,72\nuk,071\n"),
    "two sites": Doubt("several-shops", 3, "--scope", "id,website\n71,0\n71,1\n"),
    "a leak": Doubt("leak", 2, "--drop", export("id,ref", 4, lambda n: f"{n},ORD-{n}")),
    "parents": Doubt("forgotten-column", 5, "--keep", PARENTS, NAMED),
    "notes on other orders": Doubt("forgotten-column", 6, "--match", REPLACING),
    "what a pattern misses": Doubt(
        "forgotten-column",
        8,
        "widen",
        export("id,t", 60, lambda n: f"{n},{'order ' if n % 3 else 'Order #'}{n - 4}"),
        r"--id order=id --id order=t --match t=order\s(\d+)",
    ),
    "one parent, further down": Doubt(
        "forgotten-column", 3, "--keep", "id,ParentID\n71,72\n72,\n"
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_stops_the_file_until_it_is_overruled(rekey, doubt):
    options = doubt.options.split()
    stderr = refuse(rekey, doubt.content, "--max-rejects", "9", ids=options)
    assert f"in.csv:{doubt.line}: " in stderr and doubt.remedy in stderr
    assert f"--allow {doubt.name}\n" in stderr
    assert not any(counts["created"] for counts in rekey.report("out.csv")["ids"].values())
    assert "overruled" not in rekey.report("out.csv")

    allow = "--allow", doubt.name, "--allow", "doubtful-id"
    translate(rekey, doubt.content, *allow, ids=options)
    assert rekey.report("out.csv")["overruled"] == [doubt.name]
    assert doubt.name in rekey("verify", "in.csv", "out.csv", *options, code=1).stderr
    rekey("verify", "in.csv", "out.csv", *options, *allow)


SOUND = {
    "an address": ('id,to,n\n71,"Flat 2\n14, High St, Leeds\nLS1 4AB",2\n', ""),
    "an address in the last column": ('id,to\n71,"Flat 2\n14, High St"\n', ""),
    "a note with commas": ('id,t\n71,"Dear Sir\nthanks,bye"\n', ""),
    "a line end at the end of a note": ('id,t\n71,"thanks\n"\n', ""),
    "a name with a digit": ("id2,t\n71,a\n", "--id order=id2"),
    "a padded title": ("Sales 2024,,\n2024,,\n,,\nid,cust,t\n71,5,a\n", TWO),
    "a label and a date": ("Exported,2024-01-05,\nt,id,u\na,71,b\n", ""),
    "a title and a page": ("Sales 2024,Page 1\nid,t\n71,a\n", ""),
    "a title over one column": ("Orders of 2024\nid\n71\n", ""),
    "labels over the names": ("Order,Amount\nid,t\n71,a\n", ""),
    "words among the IDs": ("id,t\nada,1\nb0b,2\ncyd,3\n", ""),
    "a word that is not last": ("id,t\n71,1\nTotal,2\n,3\n", ""),
    "numbers that sort before many words": ("id\n7\nada\nbob\n", ""),
    "one word alone": ("id,t\nada,1\n", ""),
    "a hash with no digit": ("id,t\n3fa9c1,1\nfadebc,2\n", ""),
    "totals that are skipped": ("id,t\n71,1\nTotal,1\n", "--id order=id --skip-footer 1"),
    "a trailer with a UUID": (f"id,t\n71,1\nEND,{UUID}\n", "--id order=id --skip-footer 1"),
    "an ID next to a UUID": (f"t\n{UUID}/o/71-{UUID}\n", LINKS),
    "a flag": ("customer,new_customer\n1,0\n17,1\n", "--id customer=customer"),
    "no final line end": (LAST_IS_ID[:-1], ""),
    "a short last ID with a line end": (LAST_IS_ID + "a,7\n", ""),
    "a short last ID in quotes": (LAST_IS_ID + 'a,"7"', ""),
    "a guest last": (LAST_IS_ID + "a,0", ""),
    "as short an ID above": (LAST_IS_ID + "a,8\na,7", ""),
    "few IDs above": (export("t,id", 9, lambda n: f"a,{n}") + "a,7", ""),
    "a whole block": (NOTES[:8191] + "\n", ""),
    "both kinds in a name": ("customer_order_id\n71\n", "--id order=customer_order_id"),
    "a kind within a word": ("ordered_by\n71\n", "--id customer=ordered_by"),
    "a kind of customer": ("customer_id\n71\n", "--id eu_customer=customer_id"),
    "shops with one numbering": ("shop,id\nde,71\nde,71\nuk,72\n", ""),
    "a shop on the first line only": ("store_id,id\n1,71\n,71\n1.0,71\n", ""),
    "lines from two stores": ("pickup_store,store_credit,id\na,1,71\nb,2,71\n", ""),
    "a customer of two shops": ("shop,id,cust\nde,71,5\nuk,72,5\n", TWO),
    "products from 1 too": (export("id,product_id", 99, lambda n: f"{n},{n % 7 + 1}", 1), ""),
    "another system's orders": (
        export("order_id,erp_order_id", 900, lambda n: f"{n},{n * 7919 % 999_983}"),
        NAMED,
    ),
    "two columns of one name": ("shop,Shop,id\n1,de,71\n", ""),
    "notes that are kept": (REPLACING, "--id order=id --keep t"),
    "notes that are translated": (REPLACING, r"--id order=id --id order=t --match t=\d+"),
    "two orders in notes": (export("id,t", 60, lambda n: f"{n},as order {71001 + n % 2}"), ""),
    "parents that are kept": (PARENTS, NAMED + " --keep parent_order_id"),
    "parents that are translated": (PARENTS, NAMED + " --id order=parent_order_id"),
}


@pytest.mark.parametrize("content, options", SOUND.values(), ids=SOUND)
def test_a_sound_file_raises_no_doubt(rekey, content, options):
    translate(rekey, content, ids=options.split() or ORDER)
    assert UUID_BYTES.search(rekey.read("out.csv"))


def noting(text, id="{}"):
    """The orders 1 to 2,200, of which every tenth has a note with the number of another."""
    return export("id,t", 2200, lambda n: f"{id.format(n)},{'' if n % 10 else text(n)}", 1)


@pytest.mark.parametrize(
    "note, id",
    [
        ("ORDER NO. 00{}", "{}"),
        ("see order #{}.", "#{}"),
        ("order SO-{} again", "SO-{}"),
        ("https://shop.example/orders/{}?a=1", "{}"),
        ('"{{""order_id"": ""{}""}}"', "{}"),
    ],
)
def test_another_rows_id_is_seen_in_text(rekey, note, id):
    content = noting(lambda n: note.format(1001 + n // 10), id)
    assert "--allow forgotten-column" in refuse(rekey, content)


@pytest.mark.parametrize(
    "text",
    [
        lambda n: f"order {n // 10} of 220",
        lambda n: f"Purchase Order {1001 + n // 10}",
        lambda n: f"border {1001 + n // 10}",
        lambda n: f"order {1001 + n // 10}.50",
        lambda n: f"order {1001 + n // 10}kg",
        lambda n: f"first order {2011 + n // 10 % 9}",
        lambda n: f"order {1000 + n // 300 * 100} more",
        lambda n: f"order {1001 + n * 7919 % 49_999}",
    ],
)
def test_other_numbers_in_text_are_no_ids(rekey, text):
    translate(rekey, noting(text))


@pytest.mark.parametrize("word", ["order", "order ", "order 1234 "])
def test_a_huge_note_of_one_word_is_read_once(rekey, word):
    translate(rekey, f"id,t\n71,{word * (900_000 // len(word))}\n")


def test_a_rows_own_id_in_text_is_only_a_leak(rekey):
    translate(rekey, export("id,t", 60, lambda n: f"{n},order {n}"), "--allow", "leak")


def test_two_shops_in_two_files_are_told_apart_also_on_resuming(rekey):
    rekey.write("in/de.csv", "id,Shop ID\n81001,de\n")
    rekey.write("in/uk.csv", "shop_id,t,id\nuk,a,81001\n")
    command = "translate", "in", *ORDER, "--out-dir", "out", "--resume"
    assert "in another file of this run" in rekey(*command, code=1).stderr
    assert len(list(rekey.folder.glob("out/*"))) == 1
    assert "in another file of this run" in rekey(*command, code=1).stderr
    rekey(*command, "--allow", "several-shops")
    assert "several-shops" in rekey("verify", "in", "out", *ORDER, code=1).stderr


def test_a_refused_shop_loses_the_receipt_of_an_earlier_run(rekey):
    options = *ORDER, "--out-dir", "out"
    for shop in "de", "uk":
        rekey.write(f"{shop}.csv", f"id,shop\n81001,{shop}\n")
        rekey("translate", f"{shop}.csv", *options)
    rekey("translate", "de.csv", "uk.csv", *options, code=1)
    resumed = rekey("translate", "de.csv", "uk.csv", *options, "--resume", code=1)
    assert "in another file of this run" in resumed.stderr


def test_files_may_share_orders_of_one_shop(rekey):
    rekey.write("in/orders.csv", "id,shop,site\n81001,de,web\n")
    rekey.write("in/lines.csv", "id,site,shop,Shop\n81001,web,de,1\n81002,app,uk,2\n")
    rekey("translate", "in", *ORDER, "--out-dir", "out")


def test_a_parent_from_an_earlier_night_is_noticed(rekey):
    translate(rekey, "order_id,parent_order_id\n71,\n72,9\n", ids=NAMED.split())
    translate(rekey, "order_id,erp_order_id\n81,71\n", ids=NAMED.split())
    tonight = "order_id,parent_order_id\n91,\n92,71\n"
    stderr = translate(rekey, tonight, ids=NAMED.split(), code=1).stderr
    assert "in.csv:3: " in stderr and "forgotten-column" in stderr and not is_known(rekey, 91)


def test_the_way_back_loses_no_row_to_the_footer_of_the_source(rekey):
    options = *ORDER, "--skip-footer", 1
    translate(rekey, "id\n71\n72\nTotal\n", ids=options)
    back = rekey("translate", "--reverse", "out.csv", *options, "-o", "-", code=1)
    assert "give no --skip-footer" in back.stderr and not back.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_pattern_passes_over_accents_in_any_encoding(rekey, encoding):
    content = "t\nOrder für 7001\n".encode(encoding)
    translate(rekey, content, ids=("--id", "order=t", "--match", r"t=Order f.r (\d+)"))
    assert masked(rekey.read("out.csv")) == content.replace(b"7001", b"<1>")


def test_a_pattern_with_accents_asks_for_the_encoding(rekey):
    content, ids = "t\nfür 7001\n".encode("latin-1"), ("--id=order=t", r"--match=t=für (\d+)")
    assert "--encoding" in refuse(rekey, content, ids=ids)
    translate(rekey, content, "--encoding", "latin1", ids=ids)
    assert is_known(rekey, 7001)


def test_a_pattern_that_finds_nothing_is_remarked_on(rekey):
    options = *ORDER, *LINKS.split()
    assert "no ID in column 't'" in translate(rekey, "id,t\n71,/p/72\n", ids=options).stderr
    assert "no ID" not in translate(rekey, "id,t\n71,/o/72\n", ids=options).stderr


LONG = export("shop,t,id", 40_000, lambda n: f"de,a,{n}")


@pytest.mark.parametrize("threads", [1, 64])
@pytest.mark.parametrize(
    "name, ending",
    [
        ("swallowed-rows", 'de,"a,1\nde,b",2\n'),
        ("totals", ",,Total\n" + "\n" * 9000),
        ("cut-off", "de,a,111"),
        ("several-shops", "uk,a,71001\n"),
    ],
    ids=lambda value: value[:13],
)
def test_a_doubt_at_the_end_of_a_long_file(rekey, threads, name, ending):
    stderr = refuse(rekey, LONG + ending, "--threads", threads)
    assert "in.csv:40002: " in stderr and f"--allow {name}" in stderr


@pytest.mark.slow
def test_two_shops_are_told_apart_beyond_what_memory_holds(rekey):
    first = export("shop,id", 600_000, lambda n: f"de,{n}")
    second = "".join(f"uk,{n}\n" for n in range(71001, 71101))
    assert "--allow several-shops" in refuse(rekey, first + second, "--dry-run")


def test_a_cut_is_seen_in_a_pipe_and_in_what_was_packed(rekey):
    cut = NOTES[:8192].encode()
    assert "cut off" in rekey("translate", "-", *ORDER, "-o", "-", stdin=cut, code=1).stderr
    assert "cut off" in refuse(rekey, gzip.compress(cut), name="in.csv.gz")


def test_in_reverse_only_the_structure_is_doubted(rekey):
    ids = "--id", "order=customer_id"
    translate(rekey, "customer_id,t\nada,x\n", "--allow=swapped-columns", ids=ids)
    uuid = UUID_BYTES.search(rekey.read("out.csv"))[0].decode()
    options = *ids, "--reverse", "-o", "-"
    assert rekey("translate", "out.csv", *options).stdout == "customer_id,t\nada,x\n"
    content = f'customer_id,t\n{uuid},"a\n{uuid},b"\n'.encode()
    assert "--no-quotes" in rekey("translate", "-", *options, stdin=content, code=1).stderr


def test_the_report_lists_each_overruled_doubt_once(rekey):
    for name in "a", "b":
        rekey.write(f"in/{name}.csv", DOUBTS["totals"].content)
    rekey.write("in/c.csv", DOUBTS["a leak"].content)
    allow = "--allow=totals", "--allow=leak", "--allow=cut-off"
    result = rekey("translate", "in", *ORDER, *allow, "--out-dir", "out", "--report", "-")
    assert json.loads(result.stdout)["overruled"] == ["leak", "totals"]


def test_the_names_are_in_the_help_and_no_other_is_taken(rekey):
    stderr = refuse(rekey, "id\n1\n", "--allow", "all", code=2)
    names = re.search(r"one of (.*); not 'all'", stderr)[1].split(", ")
    assert set(names) == {doubt.name for doubt in DOUBTS.values()} | {"doubtful-id", "row-order"}
    assert all(f"\n  {name} " in rekey("translate", "--help").stdout for name in names)
    rekey("verify", "in.csv", "in.csv", *ORDER, "--allow", "all", code=2)


@pytest.mark.parametrize(
    "name, content",
    [
        ("swallowed-rows", HEADER + row(ANN, "a", item='"mug') + row(BOB, "b", item='27"')),
        ("data-above-header", row(BOB, "b") + HEADER + row(ANN, "a")),
        ("cut-off", (HEADER + row(ANN, "a", item="x" * 5000))[:4096]),
    ],
    ids=["swallowed", "sorted", "cut"],
)
def test_a_load_doubts_the_structure(shop, name, content):
    shop.rekey.write("in.csv", content)
    command = "load", "orders", "in.csv", "--table", shop.table, *COLUMNS, "--report", "-"
    assert f"--allow {name}" in shop.rekey(*command, code=1).stderr
    shop.rekey(*command, "--allow", "all", code=2)
    report = json.loads(shop.rekey(*command, "--allow", name).stdout)
    assert report["overruled"] == [name] and report["orders"] == fates(created=1)


# ---- Doubtful IDs ----

DOUBTFUL = {
    "1.2345678E7": "plain digits",
    "+7001": "plain digits",
    "７００１": "plain digits",
    "7002;7003": "--match",
    UUID: "translated already",
}


@pytest.mark.parametrize("id, remedy", DOUBTFUL.items())
def test_a_doubtful_id_is_a_bad_row_until_the_store_knows_it(rekey, id, remedy):
    content = f"id,cust\n71,5\n{id},6\n"
    stderr = translate(rekey, content, "--max-rejects", "1", ids=BOTH, code=3).stderr
    assert "in.csv:3: " in stderr and remedy in stderr and "--allow doubtful-id" in stderr
    assert rekey.report("out.csv")["ids"]["customer"]["created"] == 1 and is_known(rekey, 71)

    translate(rekey, content, "--allow", "doubtful-id", ids=BOTH)
    assert rekey.report("out.csv")["overruled"] == ["doubtful-id"]
    first = rekey.read("out.csv")
    translate(rekey, content, ids=BOTH)
    assert rekey.read("out.csv") == first and masked(first).endswith(b"<3>,<4>\n")


@pytest.mark.parametrize("id, remedy", DOUBTFUL.items())
def test_only_mixed_doubts_an_id_and_integer_does_not_advise_it(rekey, id, remedy):
    stderr = refuse(rekey, f"id\n{id}\n", ids=("--id", "invoice=id"))
    assert remedy in stderr and "mixed" not in stderr
    translate(rekey, f"id\n{id}\n", ids=("--id", "code=id"))


def test_advice_to_widen_says_that_it_is_for_good(rekey):
    stderr = refuse(rekey, "id\nC71\n", ids=("--id", "invoice=id"))
    assert "invoice:mixed, which cannot be undone" in stderr


def test_a_mapping_whose_id_now_counts_as_missing_is_kept(rekey):
    rekey.write("old.csv", f"kind,old_id,new_id\ncustomer,undefined,{UUID}\n")
    rekey("import", "old.csv")
    assert UUID in rekey("lookup", "customer", "undefined").stdout
    assert f"customer,undefined,{UUID}" in rekey("export", "-o", "-").stdout
    translate(rekey, "id,cust\n71,undefined\n", ids=BOTH)
    assert masked(rekey.read("out.csv")) == b"id,cust\n<1>,undefined\n"
