"""An order has one user, through moves, races, kills and lost replies."""

import threading

import pytest

from support import proxy as faults
from support.orders import ANN, BOB, HEADER, TRANSACT
from support.orders import before_first, fates, id_of, many, row
from support.orders import shop_fixture  # noqa: F401
from support.program import PATIENCE

ORDER = id_of(1)


@pytest.fixture(autouse=True)
def bob(shop):
    shop.register(BOB)


def load_other(shop, rows, *options, code=0):
    shop.rekey.write("other.csv", HEADER + rows)
    shop.rekey.finish(shop.start(*options, name="other.csv"), code)


def without_winner(call):
    """As a server that does not return the item that failed a condition."""
    call.request.pop("ReturnValuesOnConditionCheckFailure", None)
    return call.forward()


@pytest.mark.parametrize("server", [faults.Call.forward, without_winner])
def test_an_order_under_another_user_is_left_alone_or_moved(shop, server):
    shop.proxy.hook = server
    shop.load(row(ANN, 1) + row(ANN, 2))
    merged = row(BOB, 1, "2018-01-01T00:00:00Z") + row(BOB, 3)
    assert shop.load(merged, "--dry-run", code=3) == fates(created=1, changed=1)
    assert shop.load(merged, code=3) == fates(created=1, changed=1)
    assert ORDER in shop.said and ANN in shop.said and shop.placed()[ORDER] == ANN

    shop.proxy.reset()
    assert shop.load(merged, "--overwrite") == fates(unchanged=1, changed=1)
    assert shop.proxy.counts[TRANSACT] == 1
    assert shop.placed() == {ORDER: BOB, id_of(2): ANN, id_of(3): BOB}
    shop.proxy.reset()
    assert shop.load(merged) == fates(unchanged=2) and shop.writes() == 0


def test_a_merge_of_several_users_moves_many_orders_at_once(shop):
    shop.register(id_of("cy"))
    rows = many(ANN, 40) + many(id_of("cy"), 2)
    shop.load(rows)
    shop.proxy.reset()
    merged = rows.replace(ANN, BOB).replace(id_of("cy"), BOB)
    assert shop.load(merged, "--overwrite") == fates(changed=42)
    assert (shop.proxy.counts["Query"], shop.proxy.counts[TRANSACT]) == (3, 3)
    assert list(shop.placed().values()) == [BOB] * 42


def test_replacing_a_user_keeps_the_count_of_moves(shop):
    shop.load_users(f"user,name\n{ANN},Ann\n", "--overwrite")
    shop.load(row(ANN, 1))
    shop.load(row(BOB, 1), "--overwrite")
    assert shop.load_users(f"user,name\n{ANN},Ann\n") == fates(unchanged=1)
    shop.load_users(f"user,name\n{ANN},Anne\n", "--overwrite")
    assert shop.items()[ANN, "USERINFO"]["rekey_moves"] == {"N": "1"}


@pytest.mark.parametrize("moment", ["PutItem", TRANSACT])
def test_a_loader_that_is_overtaken_stores_no_second_copy(shop, moment):
    later = "2018-01-01T00:00:00Z"
    shop.proxy.hook = before_first(moment, lambda: load_other(shop, row(BOB, 1, later)))
    assert shop.load(row(ANN, 1) + row(ANN, 2), code=3) == fates(created=1, changed=1)
    assert shop.placed() == {ORDER: BOB, id_of(2): ANN}


def test_a_move_that_is_overtaken_follows_the_order(shop):
    shop.register(id_of("cy"))
    shop.load(row(ANN, 1))
    shop.proxy.hook = before_first(
        TRANSACT, lambda: load_other(shop, row(id_of("cy"), 1), "--overwrite")
    )
    assert shop.load(row(BOB, 1), "--overwrite") == fates(changed=1)
    assert shop.placed() == {ORDER: BOB}


def test_a_claim_is_not_taken_from_an_order_that_a_query_missed(shop):
    shop.load(row(ANN, 1))

    def miss_the_orders(call):
        items = call.forward().json()["Items"]
        return faults.Reply.of({"Items": [item for item in items if "orders_count" in item]})

    shop.proxy.hook = faults.only("Query", faults.times(2, miss_the_orders))
    assert shop.load(row(BOB, 1), code=3) == fates(changed=1)
    assert shop.placed() == {ORDER: ANN}


def test_an_order_moves_from_a_user_who_was_deleted(shop):
    shop.load(row(ANN, 1))
    shop.delete(ANN, "USERINFO")
    assert shop.load(row(BOB, 1), "--overwrite") == fates(changed=1)
    assert shop.placed() == {ORDER: BOB} and shop.true_counts() == {BOB: 1}


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("moment", ["PutItem", TRANSACT])
def test_a_kill_after_any_write_leaves_one_copy(shop, moment, moving):
    if moving:
        shop.load(row(BOB, 1))
    written, killed = threading.Event(), threading.Event()

    def write_and_stall(call):
        call.forward()
        written.set()
        killed.wait(PATIENCE)

    shop.proxy.hook = faults.only(moment, faults.times(1, write_and_stall))
    shop.rekey.write("in.csv", HEADER + row(ANN, 1))
    process = shop.start("--overwrite")
    assert written.wait(PATIENCE)
    process.kill()
    killed.set()
    stored_for_ann = moment == TRANSACT
    load_other(shop, row(BOB, 1), code=3 if stored_for_ann else 0)
    assert shop.placed() == {ORDER: ANN if stored_for_ann else BOB}


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_loaders_that_race_through_lost_replies_leave_one_copy(shop, options):
    shop.proxy.inject(0.2, *faults.FAULTS, faults.conflict, faults.stale_reads)
    for user in ANN, BOB:
        shop.rekey.write(f"{user}.csv", HEADER + "".join(row(user, n) for n in range(12)))
    for process in [shop.start(*options, name=f"{user}.csv") for user in (ANN, BOB)]:
        assert shop.rekey.finish(process, None).returncode in (0, 3)
    assert len(shop.placed()) == 12
    reports = [shop.rekey.report(f"{user}.csv")["orders"] for user in (ANN, BOB)]
    assert [sum(report.values()) for report in reports] == [12, 12]


def test_a_new_order_costs_little_more_than_three_units(shop):
    def without_costs(call):
        """moto's are made up, and without them rekey counts by DynamoDB's rules."""
        call.request.pop("ReturnConsumedCapacity", None)
        return call.forward()

    shop.proxy.hook = without_costs
    for units in 20 * 3.1, 0:
        shop.load(many(ANN, 20))
        assert shop.rekey.report("in.csv")["dynamodb"]["write_units"] == pytest.approx(units)
