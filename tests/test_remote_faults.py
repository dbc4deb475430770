"""Allocations that fail on the way to DynamoDB, S3 and the sources of keys. A sample is made to
fail; REKEY_EVERY_ALLOCATION=1 leaves none out, and is slow."""

import collections
import itertools
import os
import re
import shutil
import threading

import pytest

from support import s3
from support.agent import agent_fixture  # noqa: F401
from support.faults import Fault, logged_calls, start_under
from support.orders import ANN, BOB, COLUMNS, HEADER, id_of, key_of, row
from support.orders import shop_fixture  # noqa: F401
from support.program import UUID4
from support.proxy import Reply

EVERY = os.environ.get("REKEY_EVERY_ALLOCATION")
SWEEPS = [(1, "rekey", 1), (1, "jansson", 11), (90_000, "rekey", 17)]
if EVERY:  # libcurl may then wait for a timeout
    SWEEPS += [(1, "libcurl", 1), (90_000, "expat", 1)]
STRIDE = 11
ALLOCATORS = ["rekey", "jansson"] if EVERY else ["rekey"]
READS = "Get", "BatchGet", "Query", "Scan", "Describe", "List"

pytestmark = pytest.mark.slow


def at_every_allocation(rekey, words, allocator, stride=STRIDE, code=0):
    """Yields the result of each run, the last of which no fault has reached."""
    for number in itertools.count(1, 1 if EVERY else stride):
        shutil.rmtree(rekey.folder / "rekey-work", ignore_errors=True)
        fault = Fault("alloc", number, "fail", allocator)
        result = rekey.finish(start_under(rekey, fault, (rekey.program, *words)), None)
        struck = dict(logged_calls(rekey)).get("struck")
        # libcurl 7.88 and jansson 2.14 can themselves crash, which is as safe as a kill.
        crashed = result.returncode < 0 and allocator in ("libcurl", "jansson")
        assert result.returncode in (code, 1) or crashed, (number, result.stderr)
        yield result
        if not struck:
            assert result.returncode == code and number > 1
            return


class Objects:
    """A hook that plays S3, many times as fast as an emulator."""

    def __init__(self, source):
        self.source, self.parts, self.published = source, {}, None

    def __call__(self, call):
        headers = {"etag": '"1"'}
        if call.operation == "GetObject":
            first, last = map(int, re.findall(r"\d+", call.headers["Range"]))
            body = self.source[first:][: last + 1 - first]
            headers["content-range"] = f"bytes {first}-{first + len(body) - 1}/{len(self.source)}"
            return Reply(206, body, headers)
        if call.operation == "CreateMultipartUpload":
            return self.result("InitiateMultipartUploadResult", "UploadId")
        if call.operation == "CompleteMultipartUpload":
            self.published = b"".join(self.parts[n] for n in s3.found("PartNumber", call.body))
            return self.result("CompleteMultipartUploadResult", "ETag")
        if call.operation == "UploadPart":
            self.parts[call.fields["partNumber"]] = call.body
        if call.operation == "PutObject" and call.key == "out.csv":
            self.published = call.body
        return Reply(200, b"", headers)

    @staticmethod
    def result(name, member):
        return Reply(200, f"<{name}><{member}>1</{member}></{name}>".encode())


@pytest.mark.parametrize("width, allocator, stride", SWEEPS)
def test_a_failed_allocation_publishes_nothing_wrong(
    rekey, proxy, dynalite, table, width, allocator, stride
):
    def export(first, second):
        return ("id,text\n" + f"{first},{'x' * width}\n{second},{'y' * width}\n" * 50).encode()

    source = export(1, 2)
    words = "translate", "s3://b/in.csv", "--id", "order=id", "-o", "s3://b/out.csv", "--threads", 2
    dynalite.put(table, old_id="1", new_id="6ba7b810-9dad-41d1-80b4-00c04fd430c8")
    with s3.Proxy(dynalite) as wire:
        rekey.env["AWS_ENDPOINT_URL_S3"] = wire.url
        wire.hook = objects = Objects(source)
        for result in at_every_allocation(rekey, words, allocator, stride):
            if result.returncode == 0 or objects.published is not None:
                stored = dynalite.mappings(table)
                is_right = objects.published == export(stored["1"], stored["2"])
                assert is_right, result.stderr
            dynalite.call("DeleteItem", TableName=table, Key={"old_id": {"S": "2"}})
            wire.hook = objects = Objects(source)
    assert ("UploadPart" in wire.counts) == (width > 1)


# ---- Other commands, held against a run in which nothing failed ----


def steady(text):
    """Without what differs from one run to the next."""
    return re.sub(r"/\d+|\d{4}-\d\d-\d\dT[\d:]+Z|\b\d{10}\b", "", UUID4.sub("", text))


class Recording:
    """A hook that passes on the requests of one run. A later run gets the reply that followed the
    writes that it has made so far."""

    def __init__(self):
        self.replies = collections.defaultdict(list)
        self.writes = frozenset()
        self.is_complete = False
        self.lock = threading.Lock()

    def __call__(self, call):
        key = call.operation, steady(call.body.decode())
        with self.lock:
            before = self.writes
            self.writes |= set() if call.operation.startswith(READS) else {key}
            if not self.is_complete:
                self.replies[key].append((before, call.forward()))
        if key not in self.replies:
            return call.forward() if call.operation.startswith(READS) else Reply.of({})
        (_, first), *later = self.replies[key]
        return [first, *(reply for writes, reply in later if writes <= before)][-1]

    def take_writes(self):
        writes, self.writes, self.is_complete = self.writes, frozenset(), True
        return writes


def check_against_a_sound_run(rekey, proxy, words, allocator, code=0):
    """A run writes nothing else than that one, and fails unless it writes and prints it all."""
    proxy.hook = recording = Recording()
    printed, writes = rekey(*words, code=code).stdout, recording.take_writes()
    for result in at_every_allocation(rekey, words, allocator, code=code):
        written = recording.take_writes()
        assert written <= writes, result.stderr
        if result.returncode == code:
            assert sorted(result.stdout.splitlines()) == sorted(printed.splitlines())
            # A lease that is not given up lapses.
            assert all("rekey#lease" in body for _, body in writes - written)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize(
    "command",
    ["lookup order 1 2", "export", "verify", "import ids.csv", "freeze", "init --kind sku:text"],
)
def test_commands_on_the_store(rekey, proxy, dynalite, table, command, allocator):
    for id in "12":
        dynalite.put(table, old_id=id, new_id=id_of(id))
    rekey.write("ids.csv", f"kind,old_id,new_id\norder,2,{id_of(2)}\norder,3,{id_of(3)}\n")
    check_against_a_sound_run(rekey, proxy, command.split(), allocator)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize(
    "command, code",
    [
        (("load", "users", "users.csv", "--user", "user", "--overwrite"), 0),
        (("load", "orders", "a.csv", "b.csv", *COLUMNS, "--overwrite"), 0),
        (("load", "orders", "a.csv", "b.csv", *COLUMNS), 3),
        (("audit", "a.csv", *COLUMNS, "--repair"), 3),
        (("show", "--order", id_of(2)), 0),
    ],
    ids=["users", "overwrite", "orders", "audit", "show"],
)
def test_commands_on_the_orders(shop, command, code, allocator):
    shop.rekey.write("users.csv", f"user,name\n{ANN},Ann\n{id_of('cy')},Cy\n")
    shop.rekey.write("a.csv", HEADER + row(ANN, 1) + row(ANN, 2) + row(ANN, 3))
    shop.rekey.write("b.csv", HEADER + row(ANN, 1, item="jam"))
    shop.register(ANN, BOB, count=1)
    shop.plant(ANN, key_of(2, "2016-01-01 00:00:00"), total={"N": "1.5"})
    shop.plant(BOB, key_of(3))
    shop.plant(f"ORDER#{id_of(3)}", "OWNER", user={"S": BOB})
    words = *command, "--table", shop.table
    check_against_a_sound_run(shop.rekey, shop.proxy, words, allocator, code)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_creating_a_table(rekey, connect, moto, table, allocator):
    check_against_a_sound_run(rekey, connect(moto), ("init", "--table", table), allocator)


@pytest.mark.parametrize("allocator", [*ALLOCATORS, "expat"])
def test_a_folder_in_s3_is_listed_whole(rekey, dynalite, allocator):
    def list_or_get(call):
        if call.operation == "GetObject":
            return Objects(b"id\n1\n")(call)
        name, more = ("b", "false") if "continuation-token" in call.fields else ("a", "true")
        item = f'<Contents><Key>in/{name}.csv</Key><Size>5</Size><ETag>"1"</ETag></Contents>'
        rest = f"<IsTruncated>{more}</IsTruncated><NextContinuationToken>1</NextContinuationToken>"
        return Reply(200, f"<ListBucketResult>{item}{rest}</ListBucketResult>".encode())

    rekey("init")
    words = "translate", "s3://b/in/", "--id", "order=id", "--out-dir", "out"
    with s3.Proxy(dynalite) as wire:
        rekey.env["AWS_ENDPOINT_URL_S3"], wire.hook = wire.url, list_or_get
        for result in at_every_allocation(rekey, words, allocator):
            outputs = sorted(path.name for path in rekey.folder.glob("out/*"))
            assert result.returncode == 1 or outputs == ["a.csv", "b.csv"]
            shutil.rmtree(rekey.folder / "out", ignore_errors=True)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("source", ["EcsContainer", "Ec2InstanceMetadata"])
def test_no_request_is_signed_with_other_keys(rekey, proxy, agent, source, allocator):
    role = f"role_arn = arn:aws:iam::1:role/migration\ncredential_source = {source}\n"
    del rekey.env["AWS_ACCESS_KEY_ID"], rekey.env["AWS_SECRET_ACCESS_KEY"]
    rekey.env |= {
        "AWS_CONFIG_FILE": str(rekey.write("config", f"[default]\n{role}")),
        "AWS_ENDPOINT_URL_STS": agent.url,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/keys",
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": agent.url,
        "AWS_EC2_METADATA_DISABLED": "false",
    }
    for _ in at_every_allocation(rekey, ["status"], allocator):
        for call in proxy.calls:
            assert "Credential=migration/" in call.headers["Authorization"]
            assert call.headers["X-Amz-Security-Token"] == "migration-token"
