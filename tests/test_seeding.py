"""export --format dynamodb. No emulator has the import from S3, so its items are put one by one."""

import json
import subprocess

import pytest

from support import s3
from support.ids import created, refusal, translate

SEED = "export", "--format", "dynamodb"


def items_in(packed):
    text = subprocess.run(["zstd", "-d"], input=packed, capture_output=True, check=True).stdout
    return [json.loads(line)["Item"] for line in text.splitlines()]


def digest(rekey, *options):
    return json.loads(rekey("status", "--json", "--count", *options).stdout)["digest"]


@pytest.fixture
def identity(rekey):
    """Of a frozen folder store."""
    identity = rekey("init", "--kind=order:integer", "--kind=sku:text", '--null=sku="\\').stdout
    rekey.write("in.csv", 'order_id,sku\n1,"a""b\\c"\n2,é😀\n3,x#y\n')
    rekey("translate", "in.csv", "--id", "order=order_id", "--id", "sku=sku", "-o", "out.csv")
    assert "rekey freeze" in rekey(*SEED, code=1).stderr
    rekey("freeze")
    return identity.strip()


def seed(rekey, connect, server, table, choose=list):
    items = [json.loads(line)["Item"] for line in rekey(*SEED).stdout.splitlines()]
    connect(server)
    server.create_table(table)
    for item in choose(items):
        server.call("PutItem", TableName=table, Item=item)


def test_init_checks_and_protects_a_seeded_table_which_then_carries_on(
    rekey, identity, connect, moto, table
):
    original, uuid = rekey("export").stdout, rekey("lookup", "order", 1).stdout.strip()
    seed(rekey, connect, moto, table)
    assert "run: rekey init" in refusal(rekey, [4])
    rekey("init", "--expect-store", identity)
    assert moto.call("DescribeTable", TableName=table)["Table"]["DeletionProtectionEnabled"]
    backups = moto.call("DescribeContinuousBackups", TableName=table)
    assert '"PointInTimeRecoveryStatus": "ENABLED"' in json.dumps(backups)
    assert json.loads(rekey("status", "--json").stdout)["region"] == "us-east-1"
    assert rekey("export").stdout == original
    assert digest(rekey, "--store", "store") in rekey("verify").stderr
    assert translate(rekey, [1, 4], "--expect-store", identity)[0] == uuid and created(rekey) == 1
    assert digest(rekey) != digest(rekey, "--store", "store")


@pytest.mark.parametrize(
    "choose",
    [
        lambda items: items[:-1],
        lambda items: [*items, items[-1] | {"old_id": {"S": "99"}}],
        lambda items: [*items, items[-1] | {"new_id": items[-2]["new_id"]}],
    ],
    ids=["fewer", "more", "changed"],
)
def test_init_refuses_a_table_that_is_not_the_store(
    rekey, identity, connect, dynalite, table, choose
):
    seed(rekey, connect, dynalite, table, choose)
    assert "its mappings have the digest" in rekey("init", code=1).stderr
    assert "unfinished copy" in refusal(rekey, [3])


def test_parts_hold_each_mapping_once_in_a_folder_and_in_s3(rekey):
    rekey("init")
    uuids = translate(rekey, range(1, 20_001))
    rekey("freeze")
    rekey(*SEED, "--out-dir", "parts")
    parts = [path.read_bytes() for path in sorted((rekey.folder / "parts").iterdir())]
    settings, *items = (item for part in parts for item in items_in(part))
    assert len(parts) == 2 and settings["old_id"] == {"S": "rekey#settings#1"}
    assert [(item["old_id"]["S"], item["new_id"]["S"]) for item in items] == [
        (str(id), uuid) for id, uuid in enumerate(uuids, 1)
    ]
    with s3.running_moto() as storage, s3.Proxy(storage) as proxy:
        bucket = s3.Bucket(storage)
        rekey.env |= storage.variables | {"AWS_ENDPOINT_URL_S3": proxy.url}
        rekey(*SEED, "--out-dir", f"s3://{bucket.name}/seed/")
        assert [bucket.get(key) for key in bucket.keys("seed/")] == parts
        rekey("backup", "-o", f"s3://{bucket.name}/b")
        rekey("restore", f"s3://{bucket.name}/b", "--store", "copy")
    assert digest(rekey, "--store", "copy") == digest(rekey)


def test_no_part_is_written_into_the_store(rekey, identity):
    rekey(*SEED, "-o", "store/mappings", code=2)
    rekey("backup", "-o", "store/mappings", code=2)
    rekey("export", "--out-dir", "parts", code=2)
    rekey("verify")


@pytest.mark.parametrize("output", [("-o", "seed.json"), ("--out-dir", "parts")])
def test_an_export_that_is_refused_says_so_in_its_report(rekey, output):
    rekey("init")
    rekey(*SEED, *output, "--report", "r.json", code=1)
    report = json.loads(rekey.read("r.json"))
    assert report["status"] == "failed" and "rekey freeze" in report["error"]
    assert not (rekey.folder / output[1]).exists()
