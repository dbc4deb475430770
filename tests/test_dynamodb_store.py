"""Mapping IDs in a table: what is sent, what it costs, and how others' items are treated."""

import itertools
import threading
import time

import pytest

from support.ids import created, refusal, start_translation, translate, translated
from support.program import BUILD, PATIENCE, UUID4, wait_until
from support.proxy import (
    FAULTS,
    Call,
    Reply,
    corrupt,
    cut_off,
    fail_after_write,
    leave_unprocessed,
    only,
    stale_reads,
    throttle,
    times,
)

THEIRS = "6BA7B810-9DAD-11D1-80B4-00C04FD430C8"  # upper case, and version 1


def stored(server, table, ids):
    mappings = server.mappings(table)
    return [mappings[str(id)] for id in ids]


def test_orders_are_stored_bare_and_other_kinds_under_their_name(rekey, proxy, dynalite, table):
    rekey.write("in.csv", "o,c\n007,7\n")
    result = rekey("translate", "in.csv", "--id", "order=o", "--id", "customer=c", "-o", "-")
    order, customer = UUID4.findall(result.stdout)
    assert dynalite.mappings(table) == {"7": order, "customer#7": customer}


def test_a_new_id_costs_one_put_and_known_ids_a_read_for_each_hundred(rekey, proxy):
    ids = list(range(1, 1001))
    first = translate(rekey, ids * 3)
    assert proxy.counts["PutItem"] == created(rekey) == 1000
    assert proxy.counts["BatchGetItem"] == 1, "reading stops when it finds nothing"
    usage = rekey.report("in.out")["dynamodb"]
    assert (usage["requests"], usage["write_units"]) == (len(proxy.calls), 1000)

    proxy.reset()
    assert translate(rekey, ids * 3) == first
    assert proxy.counts["BatchGetItem"] <= 1 + 11 and proxy.counts["PutItem"] == 0

    translate(rekey, ids)
    usage = rekey.report("in.out")["dynamodb"]
    assert (usage["read_units"], usage["write_units"]) == (499 + 2 + 2, 0), "landmarks, settings"


def test_threads_share_one_put_for_an_id_and_one_window(rekey, proxy):
    def slowly(call):
        time.sleep(0.005)
        return call.forward()

    proxy.hook = slowly
    rows = (f"{n % 200 + 1},{'x' * 2000}\n" for n in range(4000))
    rekey.write("in.csv", "id,filler\n" + "".join(rows))
    rekey(*"translate in.csv --id order=id -o out --threads 4 --concurrency 5".split())
    assert proxy.counts["PutItem"] == 200
    assert proxy.peak == proxy.connections == 5


@pytest.mark.parametrize("count", [150, pytest.param(1500, marks=pytest.mark.slow)])
def test_racing_runs_agree_despite_faults(rekey, proxy, dynalite, table, count):
    proxy.inject(0.15, *FAULTS)
    ids = range(1, count + 1)
    for run in [start_translation(rekey, ids, name=name) for name in "ab"]:
        rekey.finish(run)
    assert translated(rekey, "a") == translated(rekey, "b") == stored(dynalite, table, ids)
    assert created(rekey, "a") + created(rekey, "b") == count
    assert rekey.report("a.out")["dynamodb"]["retries"] > 0


@pytest.mark.parametrize("fault", [fail_after_write, cut_off, corrupt])
def test_a_put_of_unknown_outcome_is_resent_and_wins(rekey, proxy, dynalite, table, fault):
    proxy.hook = only("PutItem", times(1, fault))
    assert translate(rekey, [1]) == stored(dynalite, table, [1])
    first, second = (call.body for call in proxy.calls if call.operation == "PutItem")
    assert first == second
    assert created(rekey) == 1


@pytest.mark.parametrize("fault", [leave_unprocessed, corrupt])
def test_a_spoilt_read_is_repeated_and_not_believed(rekey, proxy, fault):
    first = translate(rekey, range(1, 51))
    proxy.reset()
    proxy.hook = only("BatchGetItem", times(2, fault))
    assert translate(rekey, range(1, 51)) == first
    assert (proxy.counts["BatchGetItem"], proxy.counts["PutItem"]) == (1 + 3, 0)


@pytest.mark.parametrize("server, reads_of_winner", [("dynalite", 1), ("moto", 0)])
def test_a_stale_miss_is_settled_by_the_put(rekey, connect, table, request, server,
                                            reads_of_winner):
    server = request.getfixturevalue(server)
    proxy = connect(server)
    rekey("init")
    server.put(table, old_id="1", new_id=THEIRS)
    proxy.hook = stale_reads
    assert translate(rekey, [1]) == [THEIRS.lower()]
    assert created(rekey) == 0
    assert server.mappings(table) == {"1": THEIRS}
    keys = [call.request["Key"] for call in proxy.calls if call.operation == "GetItem"]
    assert keys.count({"old_id": {"S": "1"}}) == reads_of_winner


@pytest.mark.parametrize("hook", [Call.forward, stale_reads])
@pytest.mark.parametrize("attributes", [{}, {"new_id": "17"}, {"new_id": THEIRS + "\0"}])
def test_an_item_without_a_uuid_is_an_error_and_is_kept(rekey, proxy, dynalite, table, hook,
                                                        attributes):
    dynalite.put(table, old_id="5", **attributes)
    proxy.hook = hook
    assert 'the item "5" has' in refusal(rekey, [5])
    assert '"5"' not in rekey.report("in.out")["error"]
    assert dynalite.mappings(table) == {"5": attributes.get("new_id")}


def test_ids_that_json_must_escape_are_stored_as_written(rekey, connect, dynalite, table):
    connect(dynalite)
    rekey("init", "--kind", "order:text")
    ids = ['a"b', "back\\slash", "Ünï😀", "#1001", "A#1", "x" * 400]
    assert translate(rekey, ids) == translate(rekey, ids) == stored(dynalite, table, ids)


@pytest.mark.slow
def test_a_freeze_reaches_a_running_job_that_has_few_puts_queued(rekey, proxy):
    run = start_translation(rekey, range(1, 1001), "--rate", 10)
    wait_until(lambda: proxy.counts["PutItem"])
    rekey("freeze")
    before = proxy.counts["PutItem"]
    assert "frozen" in rekey.finish(run, 1).stderr
    assert proxy.counts["PutItem"] - before <= 10 * (5 + 1) + 5


@pytest.mark.slow
def test_after_a_pause_no_thread_puts_before_it_has_looked_for_a_freeze(rekey, proxy):
    frozen = threading.Event()
    proxy.hook = only("BatchGetItem", lambda call: frozen.wait(PATIENCE) and call.forward())
    rekey.write("in.csv", "id,filler\n" + "".join(f"{n},{'x' * 2000}\n" for n in range(1, 4001)))
    run = rekey.start(*"translate in.csv --id order=id -o out --threads 4".split())
    wait_until(lambda: proxy.counts["BatchGetItem"] > 1)
    rekey("freeze")
    time.sleep(5)  # until a look is due
    proxy.reset()
    proxy.hook = only("GetItem", lambda call: time.sleep(0.2) or call.forward())
    frozen.set()
    assert "frozen" in rekey.finish(run, 1).stderr
    assert proxy.counts["PutItem"] == 0


def assert_rate_held(proxy, rate):
    """A bound from below on time, which a slow machine cannot break."""
    puts = [call.time for call in proxy.calls if call.operation == "PutItem"]
    assert len(puts) <= rate * (puts[-1] - proxy.calls[0].time + 0.02) + 1


def test_the_rate_holds(rekey, proxy):
    translate(rekey, range(1, 41), "--rate", 80)
    assert_rate_held(proxy, 80)


def test_the_default_rate_is_half_of_a_provisioned_capacity(rekey, connect, dynalite, table):
    capacity = {"ReadCapacityUnits": 100, "WriteCapacityUnits": 100}
    dynalite.create_table(table, ProvisionedThroughput=capacity)
    proxy = connect(dynalite)
    rekey("init")
    proxy.reset()
    translate(rekey, range(1, 26))
    assert_rate_held(proxy, 50)


def test_throttling_narrows_the_window_and_success_widens_it(rekey, proxy):
    numbers, widths = itertools.count(), []

    def busy_at_first(call):
        widths.append(proxy.in_flight)
        time.sleep(0.01)
        return throttle(call) if next(numbers) < 50 else call.forward()

    proxy.hook = only("PutItem", busy_at_first)
    translate(rekey, range(1, 201), "--concurrency", 6)
    assert max(widths[40:50]) == 1
    assert max(widths[150:]) == 6
    assert rekey.report("in.out")["dynamodb"]["throttled"] == 50


def test_only_the_first_region_creates_ids_unless_the_table_is_strongly_consistent(rekey, proxy):
    known = translate(rekey, [1])
    rekey.env["AWS_REGION"] = "eu-west-1"
    assert translate(rekey, [1]) == known
    assert "us-east-1" in refusal(rekey, [2])

    def strong(call):
        return Reply.of({"Table": call.forward().json()["Table"] | consistency})

    consistency = {"MultiRegionConsistency": "STRONG"}
    proxy.hook = only("DescribeTable", strong)
    translate(rekey, [2])
    assert created(rekey) == 1


def test_the_library_maps_a_known_id_in_one_round_trip(rekey, proxy, dynalite, table):
    rekey.program = BUILD / "tests/caller"
    lines = rekey(f"dynamodb://{table}", 1, 5).stdout.split()
    assert dict(line.split(",") for line in lines) == dynalite.mappings(table)
    proxy.reset()
    assert rekey(f"dynamodb://{table}", 1, 1).stdout.split() == lines[:1]
    opening = ["DescribeTable", "GetItem", "GetItem"]
    assert [call.operation for call in proxy.calls] == opening + ["BatchGetItem"]
