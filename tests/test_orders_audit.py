"""show and audit. A fault is confirmed only after a pause, so those tests wait rather than work."""

import json

import pytest

from support import proxy as faults
from support.orders import ANN, BOB, COLUMNS, HEADER
from support.orders import before_first, fates, id_of, key_of, many, row
from support.orders import shop_fixture  # noqa: F401
from support.program import ROOT

OLD = ROOT / "tests/stores/orders-0.1.0"


def test_show_prints_the_newest_first_and_nothing_that_a_terminal_obeys(shop):
    item = "é\x1b[2J\x9b\x7f\u202e\0"
    shop.load(row(ANN, 1, item=item) + row(ANN, 2, "2018-01-01T00:00:00Z"))
    shop.plant(ANN, "ORDER#2016-01-01 00:00:00 +0000 UTC", total={"N": "1.1"})
    shop.plant(ANN, "PROFILE")
    shop.proxy.reset()
    text = shop("show", ANN.upper()).stdout
    assert shop.proxy.counts["Query"] == 1 and text.replace("\n", "").isprintable()
    orders = json.loads(text)["orders"]
    assert [order["sk"][6:10] for order in orders] == ["2018", "2017", "2016"]
    assert orders[1]["rows"][0]["item"] == item and orders[2]["total"] == 1.1
    assert json.loads(shop("show", ANN, "--latest", 2).stdout)["orders"] == orders[:2]
    assert json.loads(shop("show", BOB, code=3).stdout) == {"user": None, "orders": []}


def test_show_finds_an_order_with_or_without_its_owner(shop):
    shop.load(row(ANN, 1) + row(ANN, 2))
    for scans in False, True:
        shown = json.loads(shop("show", "--order", id_of(1).upper()).stdout)
        assert [order["sk"] for order in shown["orders"]] == [key_of(1)]
        assert shown["user"]["pk"] == ANN and bool(shop.proxy.counts["Scan"]) == scans
        shop.delete(f"ORDER#{id_of(1)}", "OWNER")
    assert json.loads(shop("show", "--order", id_of(3), code=3).stdout)["orders"] == []
    shop("show", code=2)


def test_a_table_of_the_first_release_is_used_as_it_is(shop):
    shop.delete(ANN, "USERINFO")
    for item in json.loads((OLD / "items.json").read_text()):
        shop.server.call("PutItem", TableName=shop.table, Item=item)
    before = shop.items()
    orders = (OLD / "orders.csv").read_bytes()
    assert shop.load_users((OLD / "users.csv").read_text()) == fates(unchanged=2)
    assert shop.load(orders) == fates(unchanged=3)
    assert len(json.loads(shop("show", ANN).stdout)["orders"]) == 2
    audited = shop("audit", "in.csv", *COLUMNS)
    assert audited.stdout == "" and "--repair" in audited.stderr and shop.writes() == 0

    shop("audit", "--repair")
    assert shop.items() == before and len(shop.placed()) == 3
    assert shop.load(orders.replace(ANN.encode(), BOB.encode()), code=3) == fates(0, 1, changed=2)


def findings(shop, rows, *options, code=3):
    shop.rekey.write("night.csv", HEADER + rows)
    lines = shop("audit", "night.csv", *COLUMNS, *options, code=code).stdout.splitlines()
    return sorted(tuple(line.split(": ")[:2]) for line in lines)


def test_audit_names_each_difference_from_the_files(shop):
    shop.register(BOB, id_of("cy"))
    first, last = "2017-03-04T00:00:00Z", "2017-03-04T23:00:00Z"
    sound = row(ANN, "first", first) + row(BOB, "last", last)
    history = row(ANN, "old", "2017-03-03T23:59:59Z") + row(ANN, "new", "2017-03-04T23:00:01Z")
    shop.load(sound + history + "".join(row(ANN, n) for n in ("cell", "time", "moved", "rows")))
    shop.load(row(id_of("cy"), "extra"))
    shop.proxy.reset()
    night = (
        sound
        + row(ANN, "cell", item="milk")
        + row(ANN, "time", first)
        + row(BOB, "moved")
        + row(ANN, "rows") * 2
        + row(ANN, "absent")
        + row(id_of("nobody"), "stranger")
    )
    verdicts = dict.fromkeys(["cell", "time", "moved", "rows"], "changed")
    verdicts |= {"absent": "missing", "stranger": "missing", "extra": "extra"}
    assert findings(shop, night) == sorted((id_of(n), word) for n, word in verdicts.items())
    counts = shop.rekey.report("audit")["audit"]
    assert [counts[f"{word}_orders"] for word in ("missing", "changed", "extra")] == [2, 4, 1]
    assert shop.writes() == 0


@pytest.mark.parametrize("moment", ["Query", "Scan"])
def test_audit_finds_nothing_beside_a_writer_of_later_orders(shop, moment):
    shop.load(many(ANN, 3) + row(ANN, "old", "2001-01-01T00:00:00Z"))
    shop.proxy.hook = before_first(moment, lambda: shop.load(row(ANN, 9, "2018-01-01T00:00:00Z")))
    assert findings(shop, many(ANN, 3) + row("", "guest"), "--skip-guests", code=0) == []


def test_a_guests_order_that_a_user_has_is_changed(shop):
    shop.load(row(ANN, 1))
    shop.rekey.write("in.csv", HEADER + row("", 1) + row("", 2))
    said = shop("audit", "in.csv", *COLUMNS, "--skip-guests", code=3).stdout
    assert said == f"{id_of(1)}: changed: stored for user {ANN}, not a guest\n"


def test_an_order_that_cannot_be_read_is_rejected_and_not_extra(shop):
    shop.load(row(ANN, 1) + row(ANN, 2))
    assert findings(shop, row(ANN, 1) + row(ANN, 2, "never"), "--max-rejects", 1) == []
    assert findings(shop, row(ANN, 1) + row(ANN, 2, "never"), code=1) == []


@pytest.mark.slow
def test_audit_finds_each_fault_and_repairs_counts_and_owners(shop):
    shop.register("miscounted", count=5)
    shop.plant("garbled", "USERINFO", orders_count={"S": "many"})
    shop.register("twice", "without IDs", count=2)
    for year in "2016", "2017":
        shop.plant("twice", key_of(1, f"{year}-01-01 00:00:00"))
        shop.plant("without IDs", f"ORDER#{year}-01-01 00:00:00 +0000 UTC")
    shop.plant("orphan", key_of(2))
    shop.load(row("garbled", 3), "--raw-ids", code=3)
    assert "audit --repair" in shop.said
    shop.register("one", "other", count=2)
    for user in "one", "other":
        shop.plant(user, key_of(4))
        shop.plant(user, "ORDER#2017-03-04 12:00:00 +0000 UTC#7")
    shop.register("heir", count=1)
    shop.plant("heir", key_of(5))
    shop.plant(f"ORDER#{id_of(5)}", "OWNER", user={"S": ANN})

    def culprits(*options):
        lines = shop("audit", *options, code=3).stdout.splitlines()
        return sorted(line.partition(":")[0] for line in lines)

    assert culprits("--repair") == ["garbled", "heir", "miscounted", "one", "orphan", "twice"]
    assert shop.rekey.report("audit")["audit"]["repaired"] == 2
    assert shop.owners() == {id_of(1): "twice", id_of(2): "orphan", id_of(5): "heir"}
    assert culprits() == ["one", "orphan", "twice"]


def test_audit_confirms_what_a_scan_suggests(shop):
    shop.load(row(ANN, 1))

    def miss_the_orders(call):
        page = call.forward().json()
        return faults.Reply.of({"Items": [i for i in page["Items"] if "orders_count" in i]})

    shop.proxy.hook = faults.only("Scan", miss_the_orders)
    assert shop("audit", "--repair").stdout == ""
    assert shop.true_counts() == {ANN: 1}


@pytest.mark.slow
def test_repair_waits_for_a_transaction_that_is_still_landing(shop):
    shop.register(ANN, count=1)
    shop.register(BOB, count=7)

    def stall_for_five_seconds(call):
        if call.time - shop.proxy.calls[0].time > 5:
            shop.plant(ANN, key_of(1))
        return overtake_the_repair(call)

    overtake_the_repair = before_first("UpdateItem", lambda: shop.load(many(BOB, 2)))
    shop.proxy.hook = stall_for_five_seconds
    (line,) = shop("audit", "--repair").stdout.splitlines()
    assert line == f"{BOB}: orders_count is 9, but should be 2 (repaired)"
    assert shop.true_counts() == {ANN: 1, BOB: 2}
