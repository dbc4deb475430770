"""Allocations that fail on the way from S3 through DynamoDB to S3.
REKEY_EVERY_ALLOCATION=1 leaves none out, and is slow."""

import itertools
import os
import re
import shutil

import pytest

from support import s3
from support.faults import Fault, logged_calls, start_under
from support.proxy import Reply

EVERY = os.environ.get("REKEY_EVERY_ALLOCATION")
SWEEPS = [(1, "rekey", 1), (1, "jansson", 11), (90_000, "rekey", 17)]
if EVERY:  # libcurl may then wait for a timeout
    SWEEPS += [(1, "libcurl", 1), (90_000, "expat", 1)]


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


@pytest.mark.slow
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
        for number in itertools.count(1, 1 if EVERY else stride):
            dynalite.call("DeleteItem", TableName=table, Key={"old_id": {"S": "2"}})
            shutil.rmtree(rekey.folder / "rekey-work", ignore_errors=True)  # it would miss that ID
            wire.reset()
            wire.hook = objects = Objects(source)
            fault = Fault("alloc", number, "fail", allocator)
            result = rekey.finish(start_under(rekey, fault, (rekey.program, *words)), None)
            struck = dict(logged_calls(rekey)).get("struck")
            if result.returncode == 0 or objects.published is not None:
                stored = dynalite.mappings(table)
                is_right = objects.published == export(stored["1"], stored["2"])
                assert is_right, number
            if not struck:
                break
            # libcurl 7.88 itself can crash, which is as safe as a kill.
            assert result.returncode in (0, 1) or "libcurl" in struck, (number, result.stderr)
    assert result.returncode == 0 and number > 20
    assert ("UploadPart" in wire.counts) == (width > 1)
