"""A job that goes on into the orders table."""

import json

import pytest

from support.orders import ANN, NOON, id_of, row, shop_fixture  # noqa: F401

JOB = """
input: in
out-dir: out
table: {table}
user: cust
order: id
time: at
tables:
  - files: "de/*"
    id: [order=id, customer=cust]
    scope-is: order=de
    load-orders: {{}}
  - files: "uk/*"
    id: [order={uk_id}, customer=cust]
    scope-is: order=uk
    load-orders: {{order: {uk_id}}}
  - files: customers.csv
    id: customer=cust
    load-users: {{}}
"""


def write_system(shop, uk_id="id"):
    rekey = shop.rekey
    rekey.env["REKEY_STORE"] = "store"
    rekey("init", "--scoped", "order")
    rekey.write("job.yml", JOB.format(table=shop.table, uk_id=uk_id))
    rekey.write("in/customers.csv", "cust,name\n51,Ann\n52,Bob\n53,Cy\n")
    rekey.write("in/de/1.csv", f"id,cust,at,item\n1,51,{NOON},tea\n2,52,{NOON},tea\n")
    rekey.write("in/de/2.csv", f"id,cust,at,item\n2,52,{NOON},milk\n")
    rekey.write("in/uk/1.csv", f"{uk_id},cust,at,item\n1,52,{NOON},tea\n")
    return rekey


def run(rekey, *options, code=0):
    return json.loads(rekey("run", "job.yml", "--report", "-", *options, code=code).stdout)


def items_of(shop, customer):
    user = shop.rekey("lookup", "customer", customer).stdout.strip()
    orders = json.loads(shop("show", user).stdout)["orders"]
    return sorted([row["item"] for row in order["rows"]] for order in orders)


@pytest.mark.parametrize("uk_id", ["id", "ref"], ids=["one set", "two sets"])
def test_users_go_first_and_orders_arrive_whole(shop, uk_id):
    rekey = write_system(shop, uk_id)
    assert "orders" not in run(rekey, "--dry-run")
    report = run(rekey)
    assert (report["users"]["created"], report["orders"]["created"]) == (3, 3)
    assert report["rows"]["written"] == 7
    assert items_of(shop, 52) == [["tea"], ["tea", "milk"]]
    assert "the files match" in rekey("verify", "--job", "job.yml").stderr
    assert {file["status"] for file in run(rekey, "--resume")["files"]} == {"skipped"}


def test_verify_notices_a_user_who_is_not_in_the_table(shop):
    rekey = write_system(shop)
    run(rekey)
    user = rekey("lookup", "customer", 53).stdout.strip()
    key = {"pk": {"S": user}, "sk": {"S": "USERINFO"}}
    shop.server.call("DeleteItem", TableName=shop.table, Key=key)
    assert f"{user}: missing" in rekey("verify", "--job", "job.yml", code=3).stdout


def test_verify_notices_an_extra_order_among_those_of_two_sets(shop):
    rekey = write_system(shop, uk_id="ref")
    run(rekey)
    shop.load(row(ANN, 1))
    result = rekey("verify", "--job", "job.yml", "--report", "r.json", code=3)
    assert [line.split(": ")[:2] for line in result.stdout.splitlines()] == [[id_of(1), "extra"]]
    assert json.loads(rekey.read("r.json"))["audit"]["orders"] == 4


def test_no_order_is_stored_without_the_rows_of_a_file_that_failed(shop):
    rekey = write_system(shop)
    sound = rekey.read("in/de/2.csv")
    rekey.write("in/de/2.csv", sound + b'"never closed')
    report = run(rekey, code=1)
    assert (report["users"]["created"], report["orders"]["created"]) == (3, 0)
    rekey.write("in/de/2.csv", sound)
    run(rekey, "--resume")
    assert items_of(shop, 52) == [["tea"], ["tea", "milk"]]


def test_an_order_that_lost_a_row_in_translation_is_left_out(shop):
    rekey = write_system(shop)
    rekey.write("in/de/2.csv", f"id,cust,at,item\n2,x,{NOON},milk\n3,51,{NOON},jam\n")
    assert run(rekey, "--max-rejects", 9, code=3)["orders"]["rejected"] == 1
    assert items_of(shop, 52) == [["tea"]]


def test_the_last_shard_loads(shop):
    rekey = write_system(shop)
    reports = [run(rekey, "--shard", f"{n}/5") for n in range(5)]
    created = [report.get("orders", {}).get("created") for report in reports if report["files"]]
    assert created[0] is None and sum(filter(None, created)) == 3
    rekey("verify", "--job", "job.yml")
