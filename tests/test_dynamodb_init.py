"""Creating tables, adopting those of others, and template.yml."""

import json
import re
import urllib.parse

import pytest

from support.ids import refusal, translate
from support.orders import ANN, BOB, Shop, row
from support.program import ROOT
from support.proxy import FAULTS, Reply, only, times
from support.servers import unsigned

THEIRS = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"


@pytest.fixture
def holding(connect, dynalite, table):
    """Makes another service's table, with the given keys."""

    def make(*keys):
        dynalite.create_table(table)
        for key in keys:
            dynalite.put(table, old_id=key, new_id=THEIRS)
        return connect(dynalite)

    return make


def deny(call):
    return Reply.error("AccessDeniedException")


def is_recoverable(server, table):
    backups = server.call("DescribeContinuousBackups", TableName=table)
    recovery = backups["ContinuousBackupsDescription"]["PointInTimeRecoveryDescription"]
    return recovery["PointInTimeRecoveryStatus"] == "ENABLED"


def test_translate_creates_no_table_and_no_settings(rekey, connect, dynalite, table):
    connect(dynalite)
    assert "there is no table" in refusal(rekey, [1])
    dynalite.create_table(table)
    assert "rekey init" in refusal(rekey, [1])
    assert dynalite.items(table) == []


def test_racing_inits_agree_despite_faults(rekey, connect, dynalite):
    connect(dynalite).inject(0.15, *FAULTS)
    runs = [rekey.start("init", "--kind", f"kind{n}:text") for n in range(4)]
    assert {rekey.finish(run).stdout for run in runs} == {rekey("init").stdout}
    rekey.write("in.csv", "a,b,c,d\n1,2,3,4\n")
    columns = [f"--id=kind{n}={column}" for n, column in enumerate("abcd")]
    rekey("translate", "in.csv", *columns, "-o", "out")


def test_a_new_table_is_protected(rekey, connect, moto, table):
    early = Reply.error("ContinuousBackupsUnavailableException")
    connect(moto).hook = only("UpdateContinuousBackups", times(1, lambda call: early))
    rekey("init")
    description = moto.call("DescribeTable", TableName=table)["Table"]
    assert description["DeletionProtectionEnabled"]
    assert description["BillingModeSummary"]["BillingMode"] == "PAY_PER_REQUEST"
    assert is_recoverable(moto, table)


@pytest.mark.parametrize("orders", [False, True])
def test_a_second_init_finishes_protecting_the_table(rekey, connect, moto, table, orders):
    command = ["init", "--table", table] if orders else ["init"]
    connect(moto).hook = only("UpdateContinuousBackups", times(1, deny))
    assert "dynamodb:UpdateContinuousBackups" in rekey(*command, code=1).stderr
    assert not is_recoverable(moto, table)
    rekey(*command)
    assert is_recoverable(moto, table)


@pytest.mark.parametrize("sign", ["unprotected", "in use", "not ours to ask about"])
def test_the_table_of_another_is_left_as_it_is(rekey, connect, moto, table, sign):
    protected = sign != "unprotected"
    moto.create_table(table, BillingMode="PAY_PER_REQUEST", DeletionProtectionEnabled=protected)
    proxy = connect(moto)
    if sign == "in use":
        moto.put(table, old_id="1", new_id=THEIRS)
    if sign == "not ours to ask about":
        proxy.hook = only("DescribeContinuousBackups", deny)
    rekey("init", "--kind", "order:integer")
    assert not is_recoverable(moto, table)


def test_a_new_table_is_awaited_until_it_can_be_used(rekey, connect, dynalite):
    statuses = [None, None, "CREATING", "UPDATING"]

    def describe(call):
        status = statuses.pop(0)
        if not status:
            return Reply.error("ResourceNotFoundException")
        return Reply.of({"Table": call.forward().json()["Table"] | {"TableStatus": status}})

    connect(dynalite).hook = only("DescribeTable", describe)
    rekey("init")
    assert statuses == []


@pytest.mark.parametrize(
    "operation, name",
    [("GetItem", "ResourceNotFound"), ("UpdateContinuousBackups", "TableNotFound")],
)
def test_a_new_table_may_briefly_not_be_found(rekey, connect, dynalite, operation, name):
    proxy = connect(dynalite)
    proxy.hook = only(operation, times(2, lambda call: Reply.error(f"{name}Exception")))
    rekey("init")
    assert proxy.counts[operation] > 2


@pytest.mark.parametrize("keys, key_type", [(["id"], "S"), (["old_id"], "N"),
                                            (["old_id", "at"], "S")])
def test_a_wrong_key_schema_is_named(rekey, connect, dynalite, table, keys, key_type):
    dynalite.create_table(table, keys, key_type)
    connect(dynalite)
    assert f"key is {keys[-1]} of type {key_type}, but must be" in rekey("init", code=1).stderr


def test_one_odd_key_among_many_is_found(rekey, connect, dynalite, table):
    def bury_it(call):
        """Each segment starts with a long page of sound keys."""
        if "ExclusiveStartKey" in call.request:
            del call.request["ExclusiveStartKey"]
            return call.forward()
        items = [{"old_id": {"S": str(n)}} for n in range(2000)]
        return Reply.of({"Items": items, "LastEvaluatedKey": items[-1]})

    dynalite.create_table(table)
    dynalite.put(table, old_id="007", new_id=THEIRS)
    connect(dynalite).hook = only("Scan", bury_it)
    assert 'respell as "7"' in rekey("init", "--kind", "order:integer", code=1).stderr


def test_mappings_are_adopted_only_with_a_kind(rekey, holding):
    holding("12", "#N/A", "0", "invoice#007")
    assert "--kind" in rekey("init", code=1).stderr
    rekey("init", "--kind", "order:integer")
    assert translate(rekey, ["0012"]) == [THEIRS]


@pytest.mark.parametrize(
    "key, kinds, complaint",
    [
        ("007", "order:integer", 'respell as "7"'),
        ("7.0", "order:mixed", 'respell as "7"'),
        (" 7", "order:text", 'respell as "7"'),
        ("customer#007", "order:text customer:integer", 'respell as "7"'),
        ("C7", "order:integer", "order:mixed"),
        ("1,234", "order:mixed", "order:text"),
        ("7", "invoice:integer", "only the kind order"),
        ("order#7", "order:integer", "bare ID"),
    ],
)
def test_a_rule_that_would_orphan_a_key_is_refused(rekey, holding, dynalite, table, key, kinds,
                                                   complaint):
    holding(key)
    assert complaint in rekey("init", *(f"--kind={k}" for k in kinds.split()), code=1).stderr
    assert len(dynalite.items(table)) == 1


def test_a_kind_added_later_is_held_against_its_keys_alone(rekey, holding, dynalite, table):
    holding("7", "invoice#007")
    rekey("init", "--kind", "order:integer")
    dynalite.put(table, old_id="008", new_id=THEIRS)
    assert "invoice#007" in rekey("init", "--kind", "invoice:integer", code=1).stderr
    rekey("init", "--kind", "invoice:text")


def test_an_empty_page_does_not_end_a_scan(rekey, holding):
    def empty_first_page(call):
        if call.request.pop("ExclusiveStartKey", None):
            return call.forward()
        return Reply.of({"Items": [], "LastEvaluatedKey": {"old_id": {"S": "start"}}})

    holding("007").hook = only("Scan", empty_first_page)
    assert '"007"' in rekey("init", "--kind", "order:integer", code=1).stderr


def actions_allowed(template, statement):
    text = template.partition(f"Sid: {statement}")[2].partition("Resource:")[0]
    return set(re.findall(r"dynamodb:(\w+)", text))


def actions_used(proxy):
    """A transaction needs the permissions of the actions in it, and has none of its own."""
    within = (action for call in proxy.calls for action in call.request.get("TransactItems", []))
    verbs = {f"{verb}Item" for action in within for verb in action}
    return verbs | set(proxy.counts) - {"TransactWriteItems"}


def deploy(moto, table, **parameters):
    template = (ROOT / "template.yml").read_text()
    form = {"Action": "CreateStack", "StackName": table, "TemplateBody": template}
    parameters |= {"IDsTableName": table, "OrdersTableName": f"{table}-orders"}
    for n, (key, value) in enumerate(parameters.items(), 1):
        form[f"Parameters.member.{n}.ParameterKey"] = key
        form[f"Parameters.member.{n}.ParameterValue"] = value
    headers = unsigned("cloudformation") | {"Content-Type": "application/x-www-form-urlencoded"}
    status, body = moto.post(urllib.parse.urlencode(form), headers)
    assert status == 200, body
    assert f"{table}-orders" in moto.tables()
    return template


@pytest.mark.slow
def test_the_template_leaves_room_for_a_seeded_table_and_allows_its_init(
    rekey, connect, moto, table
):
    template = deploy(moto, table, IDsTableIsSeeded="true")
    rekey("init")
    translate(rekey, [1])
    rekey("freeze")
    moto.create_table(table)
    for line in rekey("export", "--format", "dynamodb").stdout.splitlines():
        moto.call("PutItem", TableName=table, **json.loads(line))
    proxy = connect(moto)
    rekey("init")
    beyond_the_job = actions_used(proxy) - actions_allowed(template, "MapIDs")
    assert beyond_the_job == actions_allowed(template, "ProtectIDs") != set()


@pytest.mark.slow
def test_the_template_deploys_and_allows_what_is_used(rekey, connect, moto, table):
    template = deploy(moto, table)

    # moto's stacks leave out point-in-time recovery.
    for name in table, f"{table}-orders":
        assert moto.call("DescribeTable", TableName=name)["Table"]["DeletionProtectionEnabled"]
        recovery = {"PointInTimeRecoveryEnabled": True}
        moto.call("UpdateContinuousBackups", TableName=name,
                  PointInTimeRecoverySpecification=recovery)

    proxy = connect(moto)
    rekey("init")
    assert translate(rekey, [1]) == [moto.mappings(table)["1"]]
    rekey("export", "-o", "ids.csv")
    rekey.write("ids.csv", rekey.read("ids.csv") + f"order,2,{THEIRS}\n".encode())
    rekey("import", "ids.csv")
    rekey("lookup", "--reverse", "order", THEIRS)
    rekey("verify")
    rekey("freeze")
    assert actions_used(proxy) == actions_allowed(template, "MapIDs")

    proxy.reset()
    shop = Shop(rekey, moto, proxy, f"{table}-orders")
    shop("init")
    shop.load_users(f"user\n{ANN}\n")
    shop.load(row(ANN, 1))
    shop.load(row(ANN, 1, time="2018-01-01T00:00:00Z"), "--overwrite")
    shop("show", ANN)
    shop.register(BOB, count=1)
    shop("audit", "--repair", code=None)
    assert shop.true_counts() == {ANN: 1, BOB: 0}
    assert actions_used(proxy) == actions_allowed(template, "LoadOrders")
