"""The orders table, as the tests drive and inspect it."""

import collections
import uuid

import pytest

from support import proxy as faults

HEADER = "user,order,time,item\n"
COLUMNS = "--user", "user", "--order", "order", "--time", "time"
TRANSACT = "TransactWriteItems"
NOON = "2017-03-04T12:00:00Z"


def id_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(name)))


ANN, BOB = id_of("ann"), id_of("bob")


def row(user, order, time=NOON, item="tea"):
    return f"{user},{id_of(order)},{time},{item}\n"


def key_of(order, time="2017-03-04 12:00:00"):
    return f"ORDER#{time} +0000 UTC#{id_of(order)}"


def fates(created=0, unchanged=0, changed=0, rejected=0):
    return {"created": created, "unchanged": unchanged, "changed": changed, "rejected": rejected}


def many(user, count, time=NOON):
    return "".join(row(user, (user, n), time) for n in range(count))


def before_first(operation, action):
    def act(call):
        action()
        return call.forward()

    return faults.only(operation, faults.times(1, act))


def cancel(code):
    reasons = [{"Code": code, "Message": "injected"}, {"Code": "None"}]
    return lambda _: faults.Reply.error("TransactionCanceledException", CancellationReasons=reasons)


class Shop:
    def __init__(self, rekey, server, proxy, table):
        self.rekey, self.server, self.proxy, self.table = rekey, server, proxy, table

    def __call__(self, *arguments, **how):
        return self.rekey(*arguments, "--table", self.table, **how)

    def register(self, *users, count=0):
        for user in users:
            self.plant(user, "USERINFO", orders_count={"N": str(count)})

    def plant(self, user, key, /, **attributes):
        item = {"pk": {"S": user}, "sk": {"S": key}} | attributes
        self.server.call("PutItem", TableName=self.table, Item=item)

    def start(self, *options, name="in.csv"):
        return self.rekey.start("load", "orders", name, *COLUMNS, "--table", self.table, *options)

    def load(self, rows, *options, code=0, header=HEADER):
        """Gives the report's counts of orders, and keeps the messages in `said`."""
        self.rekey.write("in.csv", header + rows if isinstance(rows, str) else rows)
        self.said = self.rekey.finish(self.start(*options), code).stderr
        return self.accounted("in.csv", code)["orders"]

    def load_users(self, text, *options, code=0):
        self.rekey.write("users.csv", text)
        self.said = self("load", "users", "users.csv", "--user", "user", *options, code=code).stderr
        return self.accounted("users.csv", code)["users"]

    def accounted(self, name, code):
        report = self.rekey.report(name)
        rows = report["rows"]
        if code in (0, 3):
            assert rows["read"] == rows["written"] + rows["rejected"] + rows["skipped"]
        return report

    def rejects(self):
        return self.rekey.read("rekey-work/in.csv.rejects.csv").decode()

    def delete(self, pk, sk):
        self.server.call("DeleteItem", TableName=self.table, Key={"pk": {"S": pk}, "sk": {"S": sk}})

    def items(self):
        """Users and orders."""
        items = self.server.items(self.table)
        return {(i["pk"]["S"], i["sk"]["S"]): i for i in items if i["sk"]["S"] != "OWNER"}

    def owners(self):
        items = [i for i in self.server.items(self.table) if i["sk"]["S"] == "OWNER"]
        return {i["pk"]["S"].removeprefix("ORDER#"): i["user"]["S"] for i in items}

    def placed(self):
        """Each order's user, who must be the only one to have it, and its owner."""
        copies = [(key.split("#", 2)[2], user) for user, key in self.items() if key != "USERINFO"]
        assert len(copies) == len(dict(copies)) and set(copies) <= self.owners().items()
        self.true_counts()
        return dict(copies)

    def cells(self, column):
        """The column in the rows of each order."""
        orders = [(key, item) for (_, key), item in self.items().items() if key != "USERINFO"]
        return {
            key.split("#", 2)[2]: [each["M"][column]["S"] for each in item["rows"]["L"]]
            for key, item in orders
        }

    def writes(self):
        return sum(self.proxy.counts[name] for name in (TRANSACT, "PutItem", "UpdateItem"))

    def order_keys(self):
        return sorted(key for _, key in self.items() if key != "USERINFO")

    def true_counts(self):
        """Each user's count, which must equal the number of their orders."""
        items = self.items()
        orders = collections.Counter(user for user, key in items if key.startswith("ORDER#"))
        counts = {
            user: int(item["orders_count"]["N"])
            for (user, key), item in items.items()
            if key == "USERINFO"
        }
        assert collections.Counter(counts) == orders
        return counts


@pytest.fixture(name="shop")
def shop_fixture(rekey, moto, connect, table):
    shop = Shop(rekey, moto, connect(moto), table)
    moto.create_table(table, ("pk", "sk"))
    shop.register(ANN)
    return shop
