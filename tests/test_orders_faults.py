"""Loads that race, fail and are throttled."""

import signal
import threading

import pytest

from support import proxy as faults
from support.orders import ANN, BOB, HEADER, TRANSACT
from support.orders import before_first, cancel, fates, id_of, many, row
from support.orders import shop_fixture  # noqa: F401


def test_a_second_loader_cannot_store_an_order_under_another_time(shop):
    shop.rekey.write("other.csv", HEADER + row(ANN, 1, "2018-01-01T00:00:00Z"))
    shop.proxy.hook = before_first(
        TRANSACT, lambda: shop.rekey.finish(shop.start(name="other.csv"))
    )
    assert shop.load(row(ANN, 1) + row(ANN, 2), code=3) == fates(created=1, changed=1)
    assert shop.true_counts() == {ANN: 2}


def test_racing_loaders_create_each_order_once(shop):
    shop.register(BOB)
    names = "a.csv", "b.csv"
    for name in names:
        shop.rekey.write(name, HEADER + many(ANN, 30) + many(BOB, 30))
    for process in [shop.start(name=name) for name in names]:
        shop.rekey.finish(process)
    assert sum(shop.rekey.report(name)["orders"]["created"] for name in names) == 60
    assert shop.true_counts() == {ANN: 30, BOB: 30}


def test_counts_stay_true_through_lost_replies_and_conflicts(shop):
    users = [id_of(n) for n in range(12)]
    shop.proxy.inject(0.3, *faults.FAULTS, faults.conflict, faults.stale_reads)
    assert shop.load_users("\n".join(["user", *users])) == fates(created=12)
    assert shop.load("".join(many(user, 3) for user in users)) == fates(created=36)
    assert shop.true_counts() == {ANN: 0} | dict.fromkeys(users, 3)


def test_each_cancellation_is_read_for_its_reason(shop):
    for order, code in enumerate(["TransactionConflict", "ThrottlingError"]):
        shop.proxy.reset()
        shop.proxy.hook = faults.only(TRANSACT, faults.times(1, cancel(code)))
        assert shop.load(row(ANN, order)) == fates(created=1)
        sent = [call.request for call in shop.proxy.calls if call.operation == TRANSACT]
        assert len({request["ClientRequestToken"] for request in sent}) == 2
    for code, exit_code in ("ValidationError", 1), ("ConditionalCheckFailed", 75):
        shop.proxy.hook = faults.only(TRANSACT, cancel(code))
        assert shop.load(row(ANN, 2), "--retry-for", 0.2, code=exit_code) == fates()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_rerun_finishes_a_load_that_was_cut_short(shop, ending):
    committed, ended = threading.Event(), threading.Event()

    def commit_and_stall(call):
        call.forward()
        committed.set()
        ended.wait()

    shop.proxy.hook = faults.only(TRANSACT, faults.times(1, commit_and_stall))
    shop.rekey.write("in.csv", HEADER + many(ANN, 110))
    process = shop.start()
    assert committed.wait(60)
    process.send_signal(ending)
    shop.rekey.finish(process, -ending)
    ended.set()
    assert ending == signal.SIGKILL or shop.rekey.report("in.csv")["status"] == "interrupted"
    assert shop.load(many(ANN, 110)) == fates(created=11, unchanged=99)
    assert shop.true_counts() == {ANN: 110}


@pytest.mark.parametrize(
    "refusal",
    [
        cancel("ThrottlingError"),
        faults.throttle,
        lambda _: faults.Reply.error("ThrottlingException"),
    ],
)
def test_a_throttled_transaction_is_halved(shop, refusal):
    def take_only_small_ones(call):
        return refusal(call) if len(call.request["TransactItems"]) > 6 else call.forward()

    shop.proxy.hook = faults.only(TRANSACT, take_only_small_ones)
    assert shop.load(many(ANN, 19)) == fates(created=19)
    assert transaction_sizes(shop)[:3] == [20, 10, 5] and shop.true_counts() == {ANN: 19}


def transaction_sizes(shop):
    return [len(c.request["TransactItems"]) for c in shop.proxy.calls if c.operation == TRANSACT]


def test_a_transaction_stays_within_a_second_of_the_partition_and_of_the_rate(shop):
    shop.load("".join(row(ANN, n, item="x" * 60_000) for n in range(6)))
    assert transaction_sizes(shop) == [4, 4]
    shop.proxy.reset()
    shop.load(many(ANN, 12), "--rate", 20)
    assert transaction_sizes(shop) == [10, 4]
