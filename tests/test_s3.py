"""Inputs, outputs, reports and receipts in S3. REKEY_S3=minio runs these against MinIO."""

import functools
import gzip
import io
import json
import os
import random
import signal
import threading
import zipfile
from urllib.parse import quote_plus

import pytest

from support import s3
from support.exports import run_script
from support.program import PATIENCE, wait_until
from support.proxy import Reply, cut_off, only, times

ORDER = "--id", "order=id"
LETTERS = b"abcdefghijklmnop" * 16
ON_MINIO = os.environ.get("REKEY_S3") == "minio"


@pytest.fixture(scope="session")
def storage():
    with (s3.running_minio if ON_MINIO else s3.running_moto)() as storage:
        yield storage


@pytest.fixture
def bucket(storage):
    return s3.Bucket(storage)


@pytest.fixture(autouse=True)
def wire(rekey, storage):
    """The proxy in front of S3."""
    with s3.Proxy(storage) as proxy:
        rekey.env |= storage.variables | {"AWS_ENDPOINT_URL_S3": proxy.url}
        rekey("init")
        yield proxy


@functools.cache
def export(mebibytes=0, seed=0):
    """Long rows, so that size costs little."""
    chance = random.Random(seed)
    count, width = (mebibytes * 256, 4096) if mebibytes else (5, 3)
    rows = ((seed + n % 50 + 1, chance.randbytes(width).translate(LETTERS)) for n in range(count))
    return b"id,t\n" + b"".join(b"%d,x%s\n" % row for row in rows)


def translated(rekey, content):
    rekey.write("local.csv", content)
    rekey("translate", "local.csv", *ORDER, "-o", "expected.csv")
    return rekey.read("expected.csv")


def arguments(bucket, source="in.csv", target="out.csv"):
    return "translate", f"{bucket.url}/{source}", *ORDER, "-o", f"{bucket.url}/{target}"


def backfill(rekey, bucket, *options, code=0):
    """Gives each file's status, from a worker with an empty work folder."""
    work = "--work-dir", f"work-{len(rekey.started)}", "--report", "-"
    folders = f"{bucket.url}/in/", "--out-dir", f"{bucket.url}/out"
    report = json.loads(rekey("translate", *folders, *ORDER, *work, *options, code=code).stdout)
    return [file["status"] for file in report["files"]]


# ---- Objects ----


def test_a_small_object_takes_one_read_and_one_put(rekey, bucket, wire):
    bucket.put("in.csv.gz", gzip.compress(export() + b"7,total\n"))
    rekey(*arguments(bucket, "in.csv.gz", "out.csv.gz"), "--skip-footer", "1")
    assert gzip.decompress(bucket.get("out.csv.gz")).startswith(translated(rekey, export()))
    assert wire.counts == {"GetObject": 2, "PutObject": 2}  # a look at its size, and the receipt


def test_a_large_object_goes_in_ranges_and_parts_through_every_fault(rekey, bucket, wire):
    bucket.put("in.csv", export(17))
    faults, seen = (s3.slow_down, s3.error_in_200, cut_off, s3.cut_short), {}

    def each_fault_once(call):
        if call.operation == "CreateMultipartUpload":  # a lost reply would leave an empty upload
            return call.forward()
        return next(seen.setdefault(call.operation, iter(faults)), s3.Call.forward)(call)

    wire.hook = each_fault_once
    rekey(*arguments(bucket))
    assert bucket.get("out.csv") == translated(rekey, export(17))
    parts = [call for call in wire.calls if call.operation == "UploadPart"]
    assert {call.fields["partNumber"] for call in parts} == {"1", "2", "3"}
    assert all(call.headers["x-amz-checksum-crc32"] for call in parts)
    assert not bucket.uploads()


def test_a_read_resumes_where_it_was_cut(rekey, bucket, wire):
    source = bucket.put("in.csv", export(2))
    wire.hook = functools.partial(s3.cut_short, kept=300_000)
    rekey("translate", source, *ORDER, "-o", "out.csv")
    assert rekey.read("out.csv") == translated(rekey, export(2))
    assert wire.counts["GetObject"] == 1 + 4 + 4


def test_ranges_are_in_flight_together_and_none_is_read_twice(rekey, bucket, wire):
    source, both = bucket.put("in.csv", export(6)), threading.Barrier(2, timeout=PATIENCE)

    def meet(call):
        if call.headers["if-match"]:
            both.wait()
        return call.forward()

    wire.hook = meet
    rekey("translate", source, *ORDER, "-o", "out.csv")
    ranges = [call.headers["range"] for call in wire.calls]
    assert len(ranges) == len(set(ranges)) == 4


def test_a_zip_and_a_footer_are_read_from_far_into_an_object(rekey, bucket):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("in.csv", export(6) + b"Total\n")
    source = bucket.put("in.zip", archive.getvalue())
    rekey("translate", source, *ORDER, "--skip-footer", "1", "-o", "out.csv")
    assert rekey.read("out.csv").startswith(translated(rekey, export(6)))


def test_an_object_that_changes_meanwhile_fails_the_file(rekey, bucket, wire):
    bucket.put("in.csv", export(2))

    def replace(call):
        if call.headers["if-match"]:
            bucket.put("in.csv", export(2)[:-2] + b"!\n")
        return call.forward()

    wire.hook = replace
    assert "changed while it was being read" in rekey(*arguments(bucket), code=1).stderr
    assert bucket.keys() == ["in.csv"]


def test_what_is_not_there_is_named(rekey, bucket):
    assert "a folder ends in /" in rekey(*arguments(bucket), code=1).stderr
    assert "no file in it" in rekey("translate", bucket.url, *ORDER, "--dry-run", code=1).stderr
    assert "empty" in rekey("translate", bucket.put("e.csv", b""), *ORDER, "-o", "x", code=1).stderr
    assert "NoSuchBucket" in rekey("translate", "s3://absent/a", *ORDER, "-o", "x", code=1).stderr


@pytest.mark.parametrize(
    "words, says",
    [
        ("s3:///a.csv -o x.csv", "names no bucket"),
        ("s3://a@b/a.csv -o x.csv", "names no bucket"),
        ("gs://b/a.csv -o x.csv", "no such place"),
        ("{}/in.csv -o {}/in.csv", "is an input"),
        ("{}/ --out-dir {}/out", "lies in the input folder"),
        ("{}/in.csv -o {}", "is a folder"),
        ("{}/in.csv -o x.csv --work-dir {}/work", "takes a local path"),
        ("{}/in.csv -o x.csv --report {}/reports/", "regular file"),
    ],
)
def test_wrong_usage(rekey, bucket, words, says):
    bucket.put("in.csv", export())
    words = words.replace("{}", bucket.url).split()
    assert says in rekey("translate", *words, *ORDER, code=2).stderr
    assert bucket.keys() == ["in.csv"]


@pytest.mark.parametrize(
    "operation, action",
    [
        ("ListObjectsV2", "ListBucket"),
        ("GetObject", "GetObject"),
        ("PutObject", "PutObject"),
        ("CreateMultipartUpload", "PutObject"),
    ],
)
def test_a_denied_call_names_the_action(rekey, bucket, wire, operation, action):
    bucket.put("in/a.csv", export())
    wire.hook = only(operation, s3.deny)
    places = f"{bucket.url}/in/", "--out-dir", f"{bucket.url}/o", "--report", f"{bucket.url}/r.json"
    assert f"allow s3:{action} on" in rekey("translate", *places, *ORDER, code=1).stderr


def test_a_wrong_secret_is_refused(rekey, bucket):
    bucket.put("in.csv", export())
    rekey.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "SignatureDoesNotMatch" in rekey(*arguments(bucket), code=1).stderr


def test_an_outage_is_exit_75(rekey, bucket, wire):
    bucket.put("in/a.csv", export())
    wire.hook = only("GetObject", s3.slow_down)
    assert backfill(rekey, bucket, "--retry-for", "0.1", code=75) == ["failed"]


@pytest.mark.parametrize(
    "code, status",
    [("PermanentRedirect", 301), ("TemporaryRedirect", 307), ("AuthorizationHeaderMalformed", 400)],
)
def test_a_bucket_in_another_region_is_found_once(rekey, bucket, wire, code, status):
    bucket.put("in.csv", export())
    rekey.env["AWS_REGION"] = "eu-west-1"
    redirect = s3.error(code, status, **{"x-amz-bucket-region": "us-east-1"})

    def is_home(call):
        return "/us-east-1/s3/" in call.headers["authorization"]

    wire.hook = lambda call: call.forward() if is_home(call) else redirect
    rekey(*arguments(bucket))
    assert [is_home(call) for call in wire.calls] == [False, True, True, True, True]
    wire.hook = lambda call: redirect
    assert "not in this region" in rekey(*arguments(bucket), code=1).stderr


# ---- Whole or not at all ----


@pytest.mark.parametrize("failing", ["a row", "UploadPart", "CompleteMultipartUpload", "a signal"])
def test_a_failure_aborts_the_upload_and_keeps_the_old_output(rekey, bucket, wire, failing):
    target, sending = bucket.put("out.csv", b"old"), threading.Event()
    rekey.write("in.csv", export(17) + b"1\n" * (failing == "a row"))

    def hook(call):
        if failing == "a signal" and call.operation == "UploadPart":
            return sending.set()
        return s3.deny(call) if call.operation == failing else call.forward()

    wire.hook = hook
    process = rekey.start("translate", "in.csv", *ORDER, "-o", target, "--report", f"{target}.json")
    if failing == "a signal":
        assert sending.wait(PATIENCE)
        process.terminate()
    rekey.finish(process, -signal.SIGTERM if failing == "a signal" else 1)
    assert wire.counts["CreateMultipartUpload"] == 2  # one to try the report's place
    assert bucket.get("out.csv") == b"old" and not bucket.uploads()
    assert json.loads(bucket.get("out.csv.json"))["status"] != "ok"


@pytest.mark.parametrize("completed", [True, False])
def test_an_upload_that_is_gone_counts_if_the_object_is_its_own(rekey, bucket, wire, completed):
    target = bucket.put("out.csv", b"old")

    def gone(call):
        if completed:
            call.forward()
        return s3.error("NoSuchUpload", 404)

    wire.hook = only("CompleteMultipartUpload", gone)
    rekey("translate", rekey.write("in.csv", export(9)), *ORDER, "-o", target, code=1 - completed)
    assert bucket.get("out.csv") == (translated(rekey, export(9)) if completed else b"old")


def test_two_runs_on_one_key_leave_one_whole_output_and_no_false_receipt(rekey, bucket, wire):
    def command(name):
        return "translate", name, *ORDER, "-o", f"{bucket.url}/out.csv", "--resume"

    def overtake(call):
        reply = call.forward()
        rekey(*command("b.csv"))
        return reply

    rekey.write("a.csv", export(9))
    rekey.write("b.csv", export(9, seed=1))
    wire.hook = only("CompleteMultipartUpload", times(1, overtake))
    rekey(*command("a.csv"))
    assert bucket.get("out.csv") == translated(rekey, export(9, seed=1))
    rekey(*command("a.csv"))
    assert bucket.get("out.csv") == translated(rekey, export(9))


@pytest.mark.slow
def test_outputs_that_wait_together_spill_to_the_work_folder(rekey, bucket, wire):
    count = 11
    together, spilled = threading.Barrier(count, timeout=PATIENCE), []
    for number in range(count):
        rekey.write(f"in/{number}.csv", export(7))

    def hold(call):
        if call.key.endswith(".csv"):
            if together.wait() == 0:
                with open(f"/proc/{rekey.started[-1].pid}/maps") as maps:
                    spilled.extend(line for line in maps if "rekey-work/.scratch" in line)
            together.wait()
            assert call.body == expected
        return Reply(200, b"", {"etag": '"1"'})

    expected, wire.hook = translated(rekey, export(7)), hold
    rekey("translate", "in", *ORDER, "--out-dir", bucket.url, "--retry-for", "20")
    assert spilled


# ---- Folders ----


def test_keys_of_any_spelling_are_mirrored_and_verified(rekey, bucket):
    names = sorted(["a b.csv", "a+b.csv", "50%.csv", "%41.csv", "größe/注文.csv", "d=1/x&y?#~.csv"])
    for seed, name in enumerate([*names, "_SUCCESS", ".hidden/a.csv", "a.csv.part"]):
        bucket.put(f"in/{name}", export(seed=seed))
    bucket.put("in/mark/", b"")
    bucket.put("inner.csv", export())
    assert backfill(rekey, bucket) == ["ok"] * len(names)
    outputs = [key for key in bucket.keys("out/") if "/_" not in key]
    assert outputs == [f"out/{name}" for name in names]
    for seed, name in enumerate(names):
        assert bucket.get(f"out/{name}") == translated(rekey, export(seed=seed))
    rekey("verify", f"{bucket.url}/in/", f"{bucket.url}/out/", *ORDER)


def listing(keys, more="<IsTruncated>false</IsTruncated>"):
    entry = "<Contents><Key>{}</Key><Size>9</Size><ETag>1</ETag></Contents>"
    entries = "".join(entry.format(quote_plus(key)) for key in keys)
    page = f"<ListBucketResult><EncodingType>url</EncodingType>{entries}{more}</ListBucketResult>"
    return Reply(200, page.encode())


def test_a_listed_key_never_leads_outside_the_output_folder(rekey, wire):
    keys = "in/../up.csv", "in/a/../../up.csv", "in/./x.csv", "in/nul\0.csv", "in//root.csv"
    object = Reply(200, export(), {"etag": "1"})
    wire.hook = lambda call: object if call.key else listing(keys)
    stderr = rekey("translate", "s3://b/in/", *ORDER, "--out-dir", "deep/out", code=1).stderr
    assert stderr.count("rename it") == 4
    assert list(rekey.folder.rglob("*.csv")) == [rekey.folder / "deep/out/root.csv"]


def test_a_listing_that_breaks_off_fails(rekey, wire):
    wire.hook = lambda call: listing(["in/a.csv"], "<IsTruncated>true</IsTruncated>")
    assert "breaks off" in rekey("translate", "s3://b/in/", *ORDER, "--dry-run", code=1).stderr


@pytest.mark.slow
def test_a_listing_goes_past_a_thousand_keys(rekey, bucket, wire):
    for number in range(1000):
        bucket.put(f"in/_{number}", b"")
    bucket.put("in/last.csv", export())
    wire.hook = only("ListObjectsV2", times(1, s3.cut_short))
    assert backfill(rekey, bucket) == ["ok"]
    assert wire.counts["ListObjectsV2"] == 3


def test_resume_needs_no_work_folder(rekey, bucket, wire):
    for seed, name in enumerate(["a.csv", "b.csv", "c/d.csv"]):
        bucket.put(f"in/{name}", export(seed=seed))
    bucket.put("in/e.csv", export() + b"1\n")
    options = "--resume", "--max-rejects", "1"
    assert backfill(rekey, bucket, *options, code=3) == ["ok", "ok", "ok", "rejects"]
    bucket.put("in/a.csv", export(seed=9))
    bucket.put("out/b.csv", b"spoilt")
    bucket.put("in/e.csv", export())
    assert backfill(rekey, bucket, *options) == ["ok", "ok", "skipped", "ok"]

    together = threading.Barrier(4, timeout=PATIENCE)
    wire.hook = only("GetObject", lambda call: (together.wait(), call.forward())[1])
    assert backfill(rekey, bucket, *options) == ["skipped"] * 4
    wire.hook = s3.Call.forward
    assert backfill(rekey, bucket, *options, "--drop", "t") == ["ok"] * 4
    assert all(key.endswith(".csv") != ("/_" in key) for key in bucket.keys("out/"))


def test_a_receipt_that_is_revoked_at_once_does_not_stand(rekey, bucket):
    for shop in "de", "uk":
        bucket.put(f"in/{shop}.csv", f"id,shop\n81001,{shop}\n".encode())
    for _ in range(2):
        assert sorted(backfill(rekey, bucket, "--resume", code=1)) == ["failed", "ok"]


def test_a_page_is_drawn_from_reports_in_s3(rekey, bucket):
    bucket.put("in.csv", export())
    for name in "ab":
        rekey(*arguments(bucket, target=f"{name}.csv"), "--report", f"{bucket.url}/r/{name}.json")
    done = rekey("report", f"{bucket.url}/r/", "-o", f"{bucket.url}/page.html")
    assert "from 2 reports" in done.stderr and b"<html" in bucket.get("page.html")


def test_mappings_go_out_and_in_through_s3(rekey, bucket):
    expected = translated(rekey, export())
    rekey("export", "-o", f"{bucket.url}/ids.csv.zst")
    rekey.env["REKEY_STORE"] = "second"
    rekey("init")
    rekey("import", f"{bucket.url}/ids.csv.zst")
    assert translated(rekey, export()) == expected


# ---- A backfill ----


def test_four_shards_share_nothing_but_s3_and_the_table(rekey, bucket, wire, proxy):
    for seed in range(16):
        bucket.put(f"in/{seed % 3}/{seed}.csv", export(seed=seed))
    held, release = [], threading.Event()

    def start(shard, work):
        places = f"{bucket.url}/in/", "--out-dir", f"{bucket.url}/out/", "--work-dir", work
        options = "--shard", f"{shard}/4", "--resume", "--report", "-"
        return rekey.start("translate", *places, *ORDER, *options)

    def hold_the_first_output(call):
        if held.append(call) or call is not held[0]:
            return call.forward()
        release.wait(PATIENCE)

    wire.hook = only("PutObject", hold_the_first_output)
    victim = start(0, "lost")
    wait_until(lambda: held)
    others = [start(shard, f"work-{shard}") for shard in (1, 2, 3)]
    wait_until(lambda: b"".join(bucket.get(key) for key in bucket.keys("out/")))
    victim.kill()
    release.set()
    for process in others:
        rekey.finish(process)
    rekey("verify", f"{bucket.url}/in/", f"{bucket.url}/out/", *ORDER, code=1)
    rekey.finish(start(0, "empty"))
    rekey("verify", f"{bucket.url}/in/", f"{bucket.url}/out/", *ORDER)
    again = json.loads(rekey.finish(start(1, "emptier")).stdout)
    assert {file["status"] for file in again["files"]} == {"skipped"}


def test_the_backfill_script_takes_s3(rekey, bucket):
    for seed in range(4):
        bucket.put(f"in/{seed}/a.csv", export(seed=seed))
    folders = f"{bucket.url}/in", f"{bucket.url}/out"
    run_script(rekey, "backfill", "-n", "2", "-r", f"{bucket.url}/reports", *folders, *ORDER)
    rekey("verify", *(f"{folder}/" for folder in folders), *ORDER)
    assert bucket.keys("reports/") == ["reports/shard-0-of-2.json", "reports/shard-1-of-2.json"]
