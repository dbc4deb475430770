"""Leaving a table's capacity to the live services. The bounds on time are all from below, which a
slow machine cannot break."""

import pytest

from support.ids import start_translation, translate
from support.program import wait_until
from support.proxy import Reply, only
from support.surroundings import Surroundings


def provisioned(read, write):
    units = {"ReadCapacityUnits": read, "WriteCapacityUnits": write}
    return {"BillingModeSummary": {}, "ProvisionedThroughput": units}


def on_demand(read, write):
    units = {"MaxReadRequestUnits": read, "MaxWriteRequestUnits": write}
    return {"BillingModeSummary": {"BillingMode": "PAY_PER_REQUEST"}, "OnDemandThroughput": units}


def described_as(facts):
    return only(
        "DescribeTable", lambda call: Reply.of({"Table": call.forward().json()["Table"] | facts})
    )


def assert_held(proxy, operation, cost, rate):
    calls = [call for call in proxy.calls if call.operation == operation]
    assert len(calls) > 2
    assert sum(map(cost, calls[:-1])) <= rate * (calls[-1].time - proxy.calls[0].time + 0.02)


@pytest.mark.parametrize(
    "facts, options",
    [
        (provisioned(1000, 1), []),
        (on_demand(1000, -1), []),
        (provisioned(1, 1), ["--read-rate=500"]),
    ],
)
def test_reads_keep_to_their_rate(rekey, proxy, table, facts, options):
    proxy.hook = described_as(facts)
    rekey.finish(start_translation(rekey, range(1, 601), "--dry-run", *options))

    def cost(call):
        wanted = call.request["RequestItems"][table]
        return len(wanted["Keys"]) * (1 if wanted["ConsistentRead"] else 0.5)

    assert_held(proxy, "BatchGetItem", cost, 500)


@pytest.mark.slow
def test_a_scan_pays_what_its_pages_cost_and_makes_them_smaller(rekey, proxy):
    def at_a_unit_an_item(call):
        page = call.forward().json()
        if "LastEvaluatedKey" in page:
            paid.append(len(page["Items"]))  # before the segment's next page is asked for
        return Reply.of(page | {"ConsumedCapacity": {"CapacityUnits": len(page["Items"])}})

    translate(rekey, range(1, 601))
    paid = []
    proxy.reset()
    proxy.hook = only("Scan", at_a_unit_an_item)
    assert len(rekey("export", "-o", "-", "--read-rate", 128).stdout.split()) == 601
    scans = [call for call in proxy.calls if call.operation == "Scan"]
    assert {call.request["Limit"] for call in scans} == {64, 16}
    assert 300 < sum(paid) <= 128 * (scans[-1].time - proxy.calls[0].time + 0.02)


@pytest.mark.parametrize("maximum, rate", [(80, 40), (-1, None)])
def test_writes_keep_to_half_of_an_on_demand_maximum(rekey, proxy, maximum, rate):
    proxy.hook = described_as(on_demand(-1, maximum))
    rekey.finish(start_translation(rekey, [1], "--dry-run"))
    assert rekey.report("in.out")["forecast"]["units_a_second"] == rate


@pytest.mark.slow
@pytest.mark.parametrize("options, remarks", [([], 1), (["--quiet"], 0), (["--rate=0.18"], 0)])
def test_a_low_default_is_explained_once_and_a_raised_capacity_is_used(rekey, proxy, options,
                                                                       remarks):
    def said():
        return rekey.read("said").decode()

    denied = only("DescribeTable", lambda call: Reply.error("AccessDeniedException"))
    hooks = described_as(provisioned(9999, 0.002)), denied, described_as(provisioned(9999, 9999))
    proxy.hook = lambda call: hooks[min(proxy.counts["DescribeTable"], 3) - 1](call)
    surroundings = Surroundings(rekey)
    surroundings.resolve(True)
    rekey.write("in.csv", "id\n1\n2\n")
    with open(rekey.folder / "said", "wb") as stderr:
        run = rekey.start("translate", "in.csv", "--id=order=id", "-o", "out", *options,
                          stderr=stderr)
    wait_until(lambda: proxy.counts["PutItem"] and said().count("is held") == remarks)
    surroundings.skip(181)
    if "--rate=0.18" not in options:
        wait_until(lambda: proxy.counts["DescribeTable"] == 2)  # whose failure does no harm
        surroundings.skip(181)  # which at the first rate would still leave ten minutes
        wait_until(lambda: proxy.counts["DescribeTable"] == 3)
    rekey.finish(run)
    assert said().count("is held to") == said().count("0.001 write units a second") == remarks
    assert said().count("give --rate") == remarks
