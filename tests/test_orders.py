"""The orders table: init --table, load, show and audit."""

import codecs
import itertools
import json
import signal
import threading

import pytest

from support import proxy as faults
from support.faults import Fault, has_struck, start_under
from support.orders import ANN, BOB, COLUMNS, HEADER, NOON, Shop, fates, id_of, key_of, row
from support.program import PATIENCE

TRANSACT = "TransactWriteItems"
STRIDE = 37  # between those of jansson's many allocations that are made to fail


@pytest.fixture
def shop(rekey, moto, connect, table):
    shop = Shop(rekey, moto, connect(moto), table)
    moto.create_table(table, ("pk", "sk"))
    shop.register(ANN)
    return shop


def many(user, count, time=NOON):
    return "".join(row(user, (user, n), time) for n in range(count))


def translate_to_in_csv(shop, *options, code=0):
    shop.rekey("init", "--store", "ids")
    command = "translate old.csv --store ids --id customer=user --id order=order -o in.csv"
    shop.rekey(*command.split(), *options, code=code)


def before_first(operation, action):
    def act(call):
        action()
        return call.forward()

    return faults.only(operation, faults.times(1, act))


def cancel(code):
    reasons = [{"Code": code, "Message": "injected"}, {"Code": "None"}]
    return lambda _: faults.Reply.error("TransactionCanceledException", CancellationReasons=reasons)


def test_init_creates_the_table_and_no_store(rekey, moto, connect, table):
    connect(moto)
    rekey.env["REKEY_STORE"] = "store"
    assert "rekey init --table" in rekey("audit", "--table", table, code=1).stderr
    for _ in range(2):
        assert rekey("init", "--table", table).stdout == ""
    rekey("audit", "--table", table)
    assert not (rekey.folder / "store").exists()


@pytest.mark.parametrize(
    "options, message",
    [
        (COLUMNS[:4], "--time COLUMN"),
        ((*COLUMNS, "--timezone", "Europe/Berlim"), "no time zone 'Europe/Berlim'"),
        ((*COLUMNS, "--time-format", "%d/%m"), "needs a year"),
    ],
)
def test_wrong_usage(rekey, options, message):
    assert message in rekey("load", "orders", "a.csv", "--table", "abc", *options, code=2).stderr


# ---- Users ----


def test_a_user_is_registered_once_and_keeps_the_count(shop):
    users = f"user,name\n{BOB},Bob\n{BOB},Bob\n"
    assert shop.load_users(users, "--dry-run") == shop.load_users(users) == fates(created=1)
    shop.load(row(BOB, 1))
    shop.proxy.reset()
    assert shop.load_users(users) == fates(unchanged=1)
    renamed = f"user,name\n{BOB},Rob\n"
    assert shop.load_users(renamed, code=3) == fates(changed=1)
    assert shop.proxy.counts["PutItem"] == 0

    shop.proxy.hook = before_first("PutItem", lambda: shop.load(row(BOB, 2)))
    assert shop.load_users(renamed, "--overwrite") == fates(changed=1)
    assert shop.items()[BOB, "USERINFO"]["name"] == {"S": "Rob"}
    assert shop.true_counts()[BOB] == 2


def test_column_names_are_only_data(shop):
    users = f'user,pk,orders_count,a.b,"#""x",,a.b,\n{BOB},1,2,3,4,5,6,\n{BOB},9,9,9,9,9,9,\n'
    assert shop.load_users(users, code=3) == fates(created=1)
    assert "also on line 2" in shop.said
    stored = json.loads(shop("show", BOB).stdout)["user"]
    assert stored == {"pk": BOB, "sk": "USERINFO", "orders_count": 0, "user": BOB} | dict(
        zip(["pk_2", "orders_count_2", "a.b", '#"x', "column", "a.b_2"], "123456")
    )


# ---- Orders ----


def test_an_order_is_placed_only_for_a_user_who_exists(shop):
    assert shop.load(row(BOB, 1) + row(ANN, 2), code=3) == fates(created=1, rejected=1)
    assert shop.rejects() == HEADER + row(BOB, 1)
    assert set(shop.items()) == {(ANN, "USERINFO"), (ANN, key_of(2))}
    assert shop.true_counts() == {ANN: 1}


def test_a_user_who_vanishes_gets_no_order(shop):
    key = {"pk": {"S": ANN}, "sk": {"S": "USERINFO"}}
    shop.proxy.hook = before_first(
        TRANSACT, lambda: shop.server.call("DeleteItem", TableName=shop.table, Key=key)
    )
    assert shop.load(row(ANN, 1), code=3) == fates(rejected=1)
    assert shop.items() == {}


def test_scattered_rows_are_joined_and_times_sort_across_zones(shop):
    shop.load(
        row("", 1, "", "a")
        + row(ANN, 2, "2017-03-04T13:00:00+01:00")
        + row(ANN, 1, "2017-03-05T00:00:00Z", "b")
        + row(ANN, 3, "2017-03-04T08:00:00-05:00")
        + row("NULL", 1, "2017-03-04 12:00:00 +0000 UTC", "c")
    )
    assert shop.order_keys() == sorted([key_of(1), key_of(2), key_of(3, "2017-03-04 13:00:00")])
    rows = shop.items()[ANN, key_of(1)]["rows"]["L"]
    assert [each["M"]["item"]["S"] for each in rows] == ["a", "b", "c"]


def test_an_order_is_loaded_whole_or_not_at_all(shop):
    first_rows = "".join(row(ANN, name) for name in ("two users", "large", "bad", "broken"))
    later_rows = (
        row(BOB, "two users")
        + row(ANN, "large", item="x" * 250_000) * 2
        + row(ANN, "bad", "yesterday")
        + row(ANN, "broken", item="tea, green")
        + row("0", "guest")
        + row(ANN, "timeless", "")
    )
    rows = first_rows + row(ANN, "good") + later_rows
    shop.load(rows, "--max-rejects", 1, code=1)
    assert shop.order_keys() == []
    assert shop.load(rows, "--max-rejects", 2, code=3) == fates(created=1, rejected=6)
    assert shop.rejects() == HEADER + first_rows + later_rows
    assert shop.order_keys() == [key_of("good")]


def test_mended_rejects_give_whole_orders(shop):
    rows = row(ANN, 1, item="a") + row(ANN, 2) + row("", 1, "never", "b") + row(ANN, 1, item="c,")
    assert shop.load(rows, "--max-rejects", 2, code=3) == fates(created=1, rejected=1)

    def mend(text):
        return text.replace("never", NOON).replace("c,\n", "c\n")

    assert shop.load(mend(shop.rejects()), header="") == fates(created=1)
    assert shop.load(mend(rows)) == fates(unchanged=2)
    assert not list(shop.rekey.folder.glob("rekey-work/*.rejects.*"))


def test_load_keeps_the_rejects_of_the_translation(shop):
    bad = f"x,1,{NOON},milk\n"
    shop.rekey.write("old.csv", f"{HEADER}5,1,{NOON},tea\n{bad}")
    translate_to_in_csv(shop, "--max-rejects", 1, code=3)
    translation = shop.rekey.report("in.csv")
    shop("load", "users", "in.csv", "--user", "user")
    assert shop.rekey.read("rekey-work/in.csv.rejects.csv").decode() == HEADER + bad
    assert shop.rekey.report("in.csv.earlier") == translation

    said = shop("load", "users", "in.csv", "--user", "item", code=1).stderr
    assert "rekey-work/in.csv.earlier.rejects.csv" in said
    assert shop.rekey.read("rekey-work/in.csv.earlier.rejects.csv").decode() == HEADER + bad


def test_a_changed_order_is_left_alone_or_replaced_and_counted_once(shop):
    shop.load(row(ANN, 1) + row(ANN, 2))
    before = shop.items()
    changed = row(ANN, 1, item="milk") + row(ANN, 2, "2018-01-01T00:00:00Z")
    assert shop.load(changed, code=3) == fates(changed=2)
    assert '"tea" in "item", not "milk"' in shop.said and shop.items() == before
    assert shop.load(changed, "--overwrite") == fates(changed=2)
    assert shop.load(changed) == fates(unchanged=2)
    assert shop.order_keys() == [key_of(1), key_of(2, "2018-01-01 00:00:00")]
    assert shop.true_counts() == {ANN: 2}


def test_bad_cells_name_the_option_that_helps(shop):
    for bad, option in [
        (f"7,8,{NOON},tea\n", "--raw-ids"),
        (row(ANN, 1, "04.03.2017"), "--time-format"),
        (row(ANN, 1, "2017-03-04 12:00"), "--timezone"),
        (row(ANN, 1, item="café"), "--encoding"),
    ]:
        shop.load((HEADER + bad).encode("latin-1"), code=1)
        assert option in shop.said
    assert shop.order_keys() == []
    shop.register("7")
    options = "--raw-ids --encoding latin1 --timezone Europe/Berlin --time-format %d.%m.%Y/%H:%M"
    shop.load((HEADER + "7,#8,29.10.2017/02:30,café\n").encode("latin-1"), *options.split())
    assert shop.order_keys() == ["ORDER#2017-10-29 00:30:00 +0000 UTC##8"]
    assert "1 in a repeated hour" in shop.said


def test_an_export_saved_again_is_unchanged(shop):
    rows = row(ANN, 1, item='"two\nlines"') + row(ANN, 2, item="café")
    shop.load(rows)
    text = HEADER + rows
    for form in [
        text.replace(",", ";").encode(),
        codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        text.replace(",", "\t").encode("utf-16"),
        ("Orders\n\n" + HEADER.upper() + rows.replace(NOON, f'"{NOON}"')).encode(),
        text.replace(ANN, ANN.upper()).replace(id_of(1), id_of(1).upper()).encode(),
    ]:
        assert shop.load(form) == fates(unchanged=2)
    respelt = rows.replace(NOON, "4.3.17 13:00").replace("café", " café ")
    options = "--time-format", "%d.%m.%y %H:%M", "--timezone"
    assert shop.load(respelt, *options, "+01:00") == fates(unchanged=2)
    assert shop.load(respelt, *options, "UTC", code=3) == fates(changed=2)


def test_250_orders_take_three_transactions_and_a_rerun_none(shop):
    assert shop.load(many(ANN, 250), "--dry-run") == fates(created=250)
    assert shop.rekey.report("in.csv")["forecast"]["write_units"] == 2 * 253
    assert shop.load(many(ANN, 250)) == fates(created=250)
    assert shop.load(many(ANN, 250)) == fates(unchanged=250)
    assert shop.proxy.counts[TRANSACT] == 3
    assert shop.true_counts() == {ANN: 250}


@pytest.mark.slow
def test_a_user_with_more_orders_than_fit_in_memory_at_once(shop):
    rows = "".join(row(ANN, n, item="x" * 300_000) for n in range(64))
    assert shop.load(rows) == fates(created=64)
    assert shop.load(rows) == fates(unchanged=64)
    assert max(len(call.body) for call in shop.proxy.calls) < 4_000_000
    assert shop.true_counts() == {ANN: 64}


def test_more_users_write_at_once_than_read(shop):
    users = [id_of(n) for n in range(40)]
    shop.register(*users)
    all_writing = threading.Barrier(len(users))

    def cancel_together(call):
        all_writing.wait(PATIENCE)
        return cancel("ConditionalCheckFailed")(call)

    shop.proxy.hook = faults.only(TRANSACT, faults.times(len(users), cancel_together))
    assert shop.load("".join(many(user, 1) for user in users)) == fates(created=40)
    assert not all_writing.broken and shop.proxy.counts["Query"] == 80


# ---- Faults ----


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


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [("load", "orders", "in.csv", *COLUMNS, "--overwrite"), ("audit", "--repair")]
)
@pytest.mark.parametrize("allocator", ["rekey", "jansson"])  # libcurl 7.88 itself can crash
def test_a_failed_allocation_never_stores_a_wrong_item(shop, command, allocator):
    shop.rekey.write("in.csv", HEADER + row(ANN, 1) * 2 + row(ANN, 2))
    shop.plant(ANN, key_of(2, "2016-01-01 00:00:00"))
    # Every run meets the same table, since its writes are only noted.
    replies, writes = {}, set()

    def replay(call):
        if call.operation in (TRANSACT, "UpdateItem"):
            writes.add(json.dumps(call.request | {"ClientRequestToken": None}))
            return faults.Reply.of({})
        if call.body not in replies:
            replies[call.body] = call.forward()
        return replies[call.body]

    shop.proxy.hook = replay
    shop(*command)
    words = shop.rekey.program, *command, "--table", shop.table
    for number in itertools.count(1, 1 if allocator == "rekey" else STRIDE):
        process = start_under(shop.rekey, Fault("alloc", number, "fail", allocator), words)
        assert shop.rekey.finish(process, None).returncode in (0, 1), number
        if not has_struck(shop.rekey):
            break
    assert len(writes) == 1 and number > 20


def test_shards_and_resume(shop):
    names = [shop.rekey.write(f"{n}.csv", HEADER + row(ANN, n)).name for n in range(4)]
    command = "load", "orders", *names, *COLUMNS, "--resume", "--quiet", "--metrics", "m.prom"
    for shard in "0/2", "1/2":
        assert shop(*command, "--shard", shard).stderr == ""
    assert shop.proxy.counts["Query"] == 4
    shop(*command)
    assert shop.proxy.counts["Query"] == 4 and shop.true_counts() == {ANN: 4}

    shop.server.call("DeleteTable", TableName=shop.table)
    shop("init")
    shop.register(ANN)
    shop(*command)
    assert b'rekey_orders{name="m",state="created"} 4' in shop.rekey.read("m.prom")


def test_translate_and_load_both_resume_from_one_work_folder(shop):
    shop.rekey.write("old.csv", f"{HEADER}5,1,{NOON},tea\n")
    for status in "ok", "skipped":
        translate_to_in_csv(shop, "--resume")
        assert shop.rekey.report("in.csv")["files"][0]["status"] == status
        shop("load", "users", "in.csv", "--user", "user", "--resume")
        assert shop.rekey.report("in.csv")["files"][0]["status"] == status


# ---- show and audit ----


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


def test_audit_finds_each_fault_and_repairs_counts(shop):
    shop.register("miscounted", count=5)
    shop.plant("garbled", "USERINFO", orders_count={"S": "many"})
    shop.register("twice", "without IDs", count=2)
    for year in "2016", "2017":
        shop.plant("twice", key_of(1, f"{year}-01-01 00:00:00"))
        shop.plant("without IDs", f"ORDER#{year}-01-01 00:00:00 +0000 UTC")
    shop.plant("orphan", key_of(2))
    shop.load(row("garbled", 3), "--raw-ids", code=3)
    assert "audit --repair" in shop.said

    def culprits(*options):
        lines = shop("audit", *options, code=3).stdout.splitlines()
        return sorted(line.partition(":")[0] for line in lines)

    assert culprits() == culprits("--repair") == ["garbled", "miscounted", "orphan", "twice"]
    assert shop.rekey.report("audit")["audit"]["repaired"] == 2
    assert culprits() == ["orphan", "twice"]


def test_audit_finds_an_order_under_two_users(shop):
    shop.register(BOB)
    for user in ANN, BOB:
        shop.load(row(user, 1) + f"{user},7,{NOON},tea\n", "--raw-ids")
    (line,) = shop("audit", code=3).stdout.splitlines()
    assert ANN in line and BOB in line and id_of(1) in line
    assert shop.rekey.report("audit")["audit"]["orders_stored_twice"] == 1

    key = {"pk": {"S": ANN}, "sk": {"S": key_of(1)}}
    shop.proxy.hook = before_first(
        "GetItem", lambda: shop.server.call("DeleteItem", TableName=shop.table, Key=key)
    )
    assert shop("audit").stdout == ""


def test_audit_confirms_what_a_scan_suggests(shop):
    shop.load(row(ANN, 1))

    def miss_the_orders(call):
        page = call.forward().json()
        return faults.Reply.of({"Items": [i for i in page["Items"] if "orders_count" in i]})

    shop.proxy.hook = faults.only("Scan", miss_the_orders)
    assert shop("audit", "--repair").stdout == ""
    assert shop.true_counts() == {ANN: 1}


@pytest.mark.parametrize("moment", ["Query", "UpdateItem"])
def test_repair_beside_a_live_writer_leaves_true_counts(shop, moment):
    shop.register(ANN, count=7)
    shop.proxy.hook = before_first(moment, lambda: shop.load(many(ANN, 2)))
    assert "is 9, but should be 2 (repaired)" in shop("audit", "--repair").stdout
    assert shop.true_counts() == {ANN: 2}
