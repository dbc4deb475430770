"""rekey stress: that it finds nothing in sound stores, and that each of its checks can fail."""

import contextlib
import itertools
import json
import os
import re
import signal
import threading
import uuid
from pathlib import Path

import pytest

from support.program import wait_until
from support.proxy import FAULTS, Reply, only, stale_reads, strip_condition


def start(rekey, processes, workers, keys, *options, **popen):
    sizes = "--processes", processes, "--workers", workers, "--keys", keys
    return rekey.start("stress", *sizes, "--report", "report.json", *options, **popen)


def finish(rekey, process, code=0):
    said = rekey.finish(process, code).stderr
    return json.loads(rekey.read("report.json")), said


def stress(rekey, *arguments, code=0):
    return finish(rekey, start(rekey, *arguments), code)


def assert_sound(report, workers, keys):
    assert (report["status"], report["violations"], report["created"]) == ("ok", 0, keys)
    assert report["operations"] == report["lookups"] == workers * keys
    assert 0 < report["contended"] <= report["operations"] and report["raced_keys"] > 0
    assert report["per_second"] > 0
    assert report["latency_ms"]["p50"] <= report["latency_ms"]["max"]


def endless(rekey, **popen):
    """Gives a run whose workers have started, and its child processes."""
    process = start(rekey, 2, 4, 10**9, **popen)
    listing = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(lambda: len(listing.read_text().split()) == 2)
    children = [int(child) for child in listing.read_text().split()]
    wait_until(lambda: all(len(os.listdir(f"/proc/{child}/task")) > 4 for child in children))
    return process, children


# ---- Sound stores ----


def test_a_thousand_workers_agree_in_the_embedded_store(rekey):
    report, said = stress(rekey, 4, 256, 21)
    assert_sound(report, 1024, 21)
    assert "no violations" in said and "21,504 made" in said and "proves nothing" not in said
    assert os.listdir(rekey.folder) == ["report.json"]


@pytest.mark.slow
def test_512_requests_in_flight_agree(rekey, connect, dynalite, table):
    proxy = connect(dynalite)
    all_sent, puts = threading.Barrier(512, timeout=60), itertools.count()

    def hold_until_all_are_sent(call):
        if "new_id" in call.request["Item"] and next(puts) < all_sent.parties:
            all_sent.wait()
        return call.forward()

    proxy.hook = only("PutItem", hold_until_all_are_sent)
    assert_sound(stress(rekey, 4, 128, 2)[0], 512, 2)
    assert proxy.peak >= 512
    assert table not in dynalite.tables()


@pytest.mark.parametrize("workers, keys", [(8, 9), pytest.param(128, 2, marks=pytest.mark.slow)])
def test_lost_and_damaged_replies_cause_no_violation(rekey, connect, dynalite, workers, keys):
    proxy = connect(dynalite)
    proxy.inject(0.08, *FAULTS, stale_reads)
    assert_sound(stress(rekey, 4, workers, keys)[0], 4 * workers, keys)
    assert proxy.counts["PutItem"] > 4 * workers * keys + 1


def test_every_claim_reaches_the_table(rekey, connect, dynalite):
    proxy = connect(dynalite)
    stress(rekey, 2, 3, 5)
    assert proxy.counts["PutItem"] == 2 * 3 * 5 + 1  # and the settings


def test_a_run_without_overlap_says_that_it_proves_nothing(rekey):
    report, said = stress(rekey, 1, 1, 10)
    assert (report["contended"], report["raced_keys"], report["created"]) == (0, 0, 10)
    assert "proves nothing" in said


# ---- Broken stores ----


def on_claims(fault):
    """Spares the put of the settings."""
    return lambda call: fault(call) if "new_id" in call.request.get("Item", {}) else call.forward()


def violations(rekey, *arguments):
    report, said = stress(rekey, *arguments, code=3)
    assert report["status"] == "violations" and report["violations"] > 0
    return said


def test_it_catches_a_stripped_condition(rekey, connect, dynalite, table):
    connect(dynalite).hook = strip_condition
    said = violations(rekey, 2, 2, 1)
    assert "violation on key 1: two calls got different UUIDs" in said
    assert len(re.findall(r"ms, process [01], worker [01]: (proposed|looked)", said)) == 8
    assert table not in dynalite.tables()


def test_it_catches_a_store_that_reads_and_then_writes(rekey, connect, dynalite, table):
    both_have_read = threading.Barrier(2, timeout=60)

    def read_then_write(call):
        key = {"old_id": call.request["Item"]["old_id"]}
        found = dynalite.call("GetItem", TableName=table, Key=key, ConsistentRead=True)
        both_have_read.wait()
        if found:
            return Reply.error("ConditionalCheckFailedException", **found)
        return strip_condition(call)

    connect(dynalite).hook = on_claims(read_then_write)
    assert "two calls got different UUIDs" in violations(rekey, 2, 1, 1)


def test_it_catches_a_lookup_that_misses_and_a_mapping_that_is_lost(rekey, connect, dynalite):
    connect(dynalite).hook = only("BatchGetItem", lambda call: Reply.of({"Responses": {}}))
    said = violations(rekey, 1, 1, 1)
    assert "a lookup found nothing after a UUID had been given out" in said
    assert "the store has lost it" in said


def test_it_catches_a_winner_that_nobody_proposed(rekey, connect, dynalite, table):
    def let_a_stranger_win(call):
        key = call.request["Item"]["old_id"]["S"]
        dynalite.put(table, old_id=key, new_id=str(uuid.UUID(int=7)))
        return call.forward()

    connect(dynalite).hook = on_claims(let_a_stranger_win)
    said = violations(rekey, 1, 2, 2)
    assert said.count("its UUID is not the candidate of a claim that won") == 2
    assert said.count("another key has the same UUID") == 1


def test_it_catches_a_mapping_that_changes_afterwards(rekey, connect, dynalite, table):
    def overwrite_before_the_last_read(call):
        if len(call.request["RequestItems"][table]["Keys"]) > 1:
            dynalite.put(table, old_id="2", new_id=str(uuid.uuid4()))
        return call.forward()

    connect(dynalite).hook = only("BatchGetItem", overwrite_before_the_last_read)
    assert "key 2: the store holds another UUID" in violations(rekey, 1, 2, 3)


# ---- What it leaves ----


def test_it_refuses_a_folder_that_exists(rekey):
    identity = rekey("init").stdout
    report, said = stress(rekey, 2, 2, 2, code=1)
    assert "exists already" in said and report["status"] == "failed"
    assert rekey("init").stdout == identity


def test_it_refuses_a_table_that_exists(rekey, connect, dynalite, table):
    connect(dynalite)
    dynalite.create_table(table)
    dynalite.put(table, old_id="1", new_id="theirs")
    assert "already exists" in stress(rekey, 2, 2, 2, code=1)[1]
    assert dynalite.items(table) == [{"old_id": {"S": "1"}, "new_id": {"S": "theirs"}}]


def test_it_refuses_too_many_workers(rekey):
    assert "at most 16384" in rekey.finish(start(rekey, 4096, 4096, 1), 2).stderr
    assert not os.listdir(rekey.folder)


@pytest.mark.parametrize("shared", [False, True])
def test_an_interruption_removes_the_store(rekey, connect, dynalite, table, shared):
    if shared:
        connect(dynalite)
    process, _ = endless(rekey, start_new_session=True)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert finish(rekey, process, -signal.SIGINT)[0]["status"] == "interrupted"
    assert os.listdir(rekey.folder) == ["report.json"] and table not in dynalite.tables()


@pytest.mark.slow
def test_an_interruption_removes_a_table_that_is_being_created(rekey, connect, dynalite, table):
    def slow_to_appear(call):
        if not proxy.counts["CreateTable"] or call.operation == "CreateTable" or not states:
            return call.forward()
        state = states.pop(0)
        if len(states) == 6:
            process.send_signal(signal.SIGINT)
        if state == "absent":
            return Reply.error("ResourceNotFoundException")
        if call.operation == "DeleteTable":
            return Reply.error("ResourceInUseException")
        return Reply.of({"Table": call.forward().json()["Table"] | {"TableStatus": state}})

    states = ["absent"] * 3 + ["CREATING"] * 5
    proxy = connect(dynalite)
    proxy.hook = slow_to_appear
    process = start(rekey, 1, 1, 1)
    said = finish(rekey, process, -signal.SIGINT)[1]
    assert f"waiting for the scratch table {table}" in said and "by hand" not in said
    wait_until(lambda: table not in dynalite.tables())


def test_a_killed_worker_fails_the_run(rekey):
    process, children = endless(rekey)
    os.kill(children[1], signal.SIGKILL)
    assert "process 1 died of signal 9" in finish(rekey, process, 1)[1]
    assert os.listdir(rekey.folder) == ["report.json"]


def test_workers_die_with_the_program(rekey):
    process, children = endless(rekey)
    process.kill()
    rekey.finish(process, -signal.SIGKILL)  # returns only when nobody holds its pipes
    for child in children:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            assert not Path(f"/proc/{child}/cmdline").read_bytes()


def test_a_workers_failure_is_said_once(rekey, connect, dynalite, table):
    connect(dynalite).hook = on_claims(lambda call: Reply.error("AccessDeniedException"))
    assert stress(rekey, 3, 8, 5, code=1)[1].count("allow dynamodb:PutItem") == 1
    assert table not in dynalite.tables()


def test_a_table_that_cannot_be_deleted_is_named(rekey, connect, dynalite, table):
    connect(dynalite).hook = only("DeleteTable", lambda call: Reply.error("AccessDeniedException"))
    assert f"by hand: store dynamodb://{table}" in stress(rekey, 1, 2, 1, code=1)[1]


def test_the_folder_of_the_report_is_made(rekey):
    rekey("stress", "--workers", 2, "--keys", 1, "--report", "reports/stress.json")
    assert json.loads(rekey.read("reports/stress.json"))["created"] == 1


def test_the_report_goes_where_any_other_can(rekey):
    small = "stress", "--workers", 2, "--keys", 1, "--report"
    report = json.loads(rekey(*small, "-").stdout)
    assert (report["command"], report["created"]) == ("stress", 1) and report["started_at"]
    assert "no such place" in rekey(*small, "gs://bucket/report.json", code=2).stderr
    assert not os.listdir(rekey.folder)
