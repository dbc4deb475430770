"""The orders table: init --table, and the load of one file."""

import codecs
import json
import threading

import pytest

from support import proxy as faults
from support.orders import ANN, BOB, COLUMNS, HEADER, NOON, TRANSACT
from support.orders import before_first, cancel, fates, id_of, key_of, many, row
from support.orders import shop_fixture  # noqa: F401
from support.program import PATIENCE


def translate_to_in_csv(shop, *options, code=0):
    shop.rekey("init", "--store", "ids")
    command = "translate old.csv --store ids --id customer=user --id order=order -o in.csv"
    shop.rekey(*command.split(), *options, code=code)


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
        ((*COLUMNS, "--time-format", "%F %H:%m"), "one field twice"),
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
    assert shop.writes() == 0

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
    shop.proxy.hook = before_first(TRANSACT, lambda: shop.delete(ANN, "USERINFO"))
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
    assert shop.rekey.report("in.csv")["rejects"] == {
        "order has two users": 2,
        "too large": 3,
        "bad time": 1,
        "wrong number of fields": 1,
        "order has a bad row": 2,
        "order has no user": 1,
        "order has no time": 1,
    }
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
        (row(ANN, 1, "2917-03-04T12:00Z"), "more than a year ahead"),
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
    assert shop.rekey.report("in.csv")["forecast"]["write_units"] == 250 + 2 * 253
    assert shop.load(many(ANN, 250)) == fates(created=250)
    assert shop.load(many(ANN, 250)) == fates(unchanged=250)
    assert (shop.proxy.counts["PutItem"], shop.proxy.counts[TRANSACT]) == (250, 3)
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


def test_translate_and_load_both_resume_from_one_work_folder(shop):
    shop.rekey.write("old.csv", f"{HEADER}5,1,{NOON},tea\n")
    for status in "ok", "skipped":
        translate_to_in_csv(shop, "--resume")
        assert shop.rekey.report("in.csv")["files"][0]["status"] == status
        shop("load", "users", "in.csv", "--user", "user", "--resume")
        assert shop.rekey.report("in.csv")["files"][0]["status"] == status


def test_guests_are_skipped_only_on_request(shop):
    rows = row("", 1) + row("", 2, "") + row(ANN, 3) + row("", 3)
    assert shop.load(rows, code=3) == fates(created=1, rejected=2)
    assert "--skip-guests" in shop.said
    assert shop.load(rows, "--skip-guests") == fates(unchanged=1) | {"skipped": 2}
    assert shop.rekey.report("in.csv")["rows"]["skipped"] == 2


def test_a_date_and_a_time_in_two_columns(shop):
    header, rest = "user,order,time,clock,zone\n", ("--time", "clock", "--time", "zone")
    options = *rest, "--timezone", "America/Los_Angeles", "--time-format", "%m/%d/%Y %T %Z"
    rows = row(ANN, 1, "11/5/2017", "01:30:00,PDT") + row(ANN, 2, "11/5/2017", "01:30:00,PST")
    assert shop.load(rows + row(ANN, 2, "", ","), *options, header=header) == fates(created=2)
    times = {1: "2017-11-05 08:30:00", 2: "2017-11-05 09:30:00"}
    assert shop.order_keys() == [key_of(*pair) for pair in times.items()]
    respelt = rows.replace("11/5", "11/05") + row(ANN, 2, "", ",")
    assert shop.load(respelt, *options, header=header) == fates(unchanged=2)


def test_any_text_is_stored_as_it_is(shop):
    text = "".join(map(chr, range(256))) + '\\u0041"}\u2028\U0001f600'
    name, user = 'a"\\b', 'x"\\y'
    shop.register(user)
    cells = [user, user, NOON, text]
    line = ",".join('"' + cell.replace('"', '""') + '"' for cell in cells)
    shop.load(line + "\n", "--raw-ids", header=f"user,order,time,{name}\n")
    assert shop.cells(name) == {user: [text]} and shop.placed() == {user: user}


def test_a_global_table_is_written_in_one_region(shop):
    description = {"Replicas": [{"RegionName": "eu-west-1"}, {"RegionName": "us-east-1"}]}

    def one_table_everywhere(call):
        signature = call.headers["Authorization"]
        call.headers.replace_header("Authorization", signature.replace("eu-west-1", "us-east-1"))
        reply = call.forward()
        if call.operation != "DescribeTable":
            return reply
        return faults.Reply.of({"Table": reply.json()["Table"] | description})

    shop.proxy.hook = one_table_everywhere
    shop.load(row(ANN, 1), code=1)
    assert "rekey init --table" in shop.said and shop.writes() == 0
    shop("init")
    assert shop.load(row(ANN, 1)) == fates(created=1)

    shop.rekey.env["AWS_REGION"] = "eu-west-1"
    for words in ["init"], ["audit", "--repair"], ["load", "orders", "in.csv", *COLUMNS]:
        assert "written in us-east-1" in shop(*words, code=1).stderr
    shop("audit")
    description["MultiRegionConsistency"] = "STRONG"
    shop.load(row(ANN, 2), code=1)
    assert "refuses the transactions" in shop.said
    assert shop.load_users(f"user\n{BOB}\n") == fates(created=1)


@pytest.mark.parametrize(
    "option, cell, text", [("--no-quotes", '"a"', '"a"'), ("--backslash", r"a\,b", "a,b")]
)
def test_cells_are_decoded_as_the_file_is_quoted(shop, option, cell, text):
    shop.load(row(ANN, 1, item=cell), option)
    assert shop.cells("item") == {id_of(1): [text]}
