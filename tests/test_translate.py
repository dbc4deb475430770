"""`rekey translate` on one file or pipe: mappings, publication, bad rows, report and usage."""

import datetime
import gzip
import json
import os
import random
import stat

import pytest

from support.exports import BOTH, ORDER, UUID_BYTES, is_known, masked, orders, refuse, rows
from support.exports import translate


@pytest.fixture(autouse=True)
def identity(rekey):
    return rekey("init").stdout.strip()


def mode(rekey, name):
    return stat.S_IMODE((rekey.folder / name).stat().st_mode)


# ---- Mappings ----


def test_an_id_keeps_its_uuid_from_run_to_run(rekey):
    translate(rekey, "id\n1\n2\n1\n")
    one, two, again = UUID_BYTES.findall(rekey.read("out.csv"))
    assert one == again != two
    translate(rekey, "id\n3\n2\n1\n")
    three, *known = UUID_BYTES.findall(rekey.read("out.csv"))
    assert known == [two, one] and three not in known
    assert rekey.report("out.csv")["ids"]["order"]["created"] == 1


@pytest.mark.parametrize("rule", ["integer", "mixed", "text"])
def test_bare_numbers_are_judged_as_quoted_ones_are(rekey, rule):
    """They take a shorter way through the code."""
    rekey("init", "--kind", f"a:{rule}", "--kind", f"b:{rule}", "--null", "b=11")
    draw = random.Random(rule)
    cells = [
        "".join(draw.choices("0119/:", (3, 9, 9, 3, 0.1, 0.1), k=size))
        for size in draw.choices(range(1, 20), k=500)
        for _ in range(2)
    ]
    cells = [cell for cell in cells for _ in range(draw.randint(1, 2))]
    for kind in "ab":
        outputs = set()
        for quote in "", '"':
            content = "id,n\n" + "".join(f"{quote}{cell}{quote},x\n" for cell in cells)
            translate(rekey, content, "--max-rejects", "50%", ids=("--id", f"{kind}=id"), code=None)
            outputs.add(rekey.read("out.csv").replace(b'"', b""))
        (output,) = outputs
        assert len(set(UUID_BYTES.findall(output))) > 500
        assert (b"\n11,x\n" in output) == (kind == "b")


def test_a_large_output_is_put_together_in_order(rekey):
    notes = [chr(ord("a") + number % 26) * (number * 7919 % 30_000) for number in range(3000)]
    translate(rekey, "id,note\n" + "".join(f"1,{note}\n" for note in notes), "--threads", 6)
    assert [line[37:] for line in rekey.read("out.csv").decode().splitlines()[1:]] == notes


def test_four_racing_processes_agree_and_share_out_the_new_ids(rekey):
    rekey.write("in.csv", orders(range(1, 40_001)))
    racers = [rekey.start("translate", "in.csv", *BOTH, "-o", f"{n}.csv") for n in range(4)]
    for racer in racers:
        rekey.finish(racer)
    (output,) = {rekey.read(f"{n}.csv") for n in range(4)}
    assert len(set(UUID_BYTES.findall(output))) == 40_050
    for kind, count in ("order", 40_000), ("customer", 50):
        assert sum(rekey.report(f"{n}.csv")["ids"][kind]["created"] for n in range(4)) == count


def test_nothing_depends_on_the_number_of_threads(rekey):
    content = orders(range(1, 20_001)).replace(b"77,900028,x\n", b"77,\n\n")
    results = set()
    for threads in 1, 3, 16:
        translate(rekey, content, "--threads", threads, "--max-rejects", "1%", ids=BOTH, code=3)
        files = "out.csv", "rekey-work/out.csv.rejects.csv", "rekey-work/out.csv.rejects.log"
        results.add((rows(rekey), *map(rekey.read, files)))
    assert [result[0] for result in results] == [(40_400, 39_600, 400, 400)]


# ---- Failures ----


def test_a_missing_store_is_not_created(rekey):
    assert "rekey init" in refuse(rekey, orders([1]), "--store", "stroe")
    assert not (rekey.folder / "stroe").exists()
    assert rekey.report("out.csv")["store"] == {"location": "stroe", "identity": None}


@pytest.mark.parametrize(
    "arguments, says",
    [
        ("in.csv --id ordr=id", "rekey init --kind ordr:"),
        ("in.csv --id order=number", '"id", "cust", "note"'),
        ("in.csv --id order=id --drop nte", '"id", "cust", "note"'),
        ("gone.csv --id order=id", "cannot read gone.csv: No such file"),
    ],
)
def test_a_failure_gives_one_message_and_leaves_the_earlier_output(rekey, arguments, says):
    rekey.write("in.csv", orders([1]))
    rekey.write("out.csv", "earlier")
    result = rekey("translate", *arguments.split(), "-o", "out.csv", code=1)
    message, verdict, *_ = result.stderr.splitlines()
    assert says in message and verdict.startswith("rekey: failed after") and not result.stdout
    assert [path.read_text() for path in rekey.folder.glob("*out.csv*")] == ["earlier"]
    report = rekey.report("out.csv")
    assert report["status"] == report["files"][0]["status"] == "failed" and report["error"]
    assert not is_known(rekey, 1)


@pytest.mark.parametrize("output", ["absent/out.csv", "in.csv/out.csv", "..", "loop/out.csv"])
def test_an_output_that_even_root_cannot_write_fails_before_any_id_is_created(rekey, output):
    rekey.write("in.csv", orders([1]))
    (rekey.folder / "loop").symlink_to("loop")
    result = rekey("translate", "in.csv", *ORDER, "-o", output, code=1)
    assert f"cannot write {output}: " in result.stderr
    assert not is_known(rekey, 1)


@pytest.mark.parametrize("option", ["--work-dir", "--report"])
def test_a_report_that_cannot_be_written_fails_before_any_id_is_created(rekey, option):
    assert "in.csv" in refuse(rekey, orders([1]), option, "in.csv/below")
    assert not is_known(rekey, 1)


def test_messages_escape_what_could_drive_a_terminal(rekey):
    stderr = refuse(rekey, b"id,t\n1,a\n\x1b[2J\x07,b\n", name="a\x1b]0;\n.csv")
    assert r'a\x1b]0;\x0a.csv:3: id "\x1b[2J\x07"' in stderr
    assert b"\x1b" not in stderr.encode() + rekey.read("rekey-work/out.csv.rejects.log")


# ---- Usage ----


@pytest.mark.parametrize(
    "arguments, says",
    [
        ("--id order=id -o out", "usage: rekey translate INPUT"),
        ("in.csv -o out", "--id order=order_id"),
        ("in.csv --id id -o out", "KIND=COLUMN"),
        ("in.csv --id order=id", "-o FILE"),
        ("in.csv --id order=id -o", "needs a value"),
        ("in.csv --id order=id -o out/", "--out-dir"),
        ("in.csv --id order=id -o a -o b", "twice"),
        ("in.csv --id order=id -o out --out-dir d", "either"),
        ("in.csv link.csv --id order=id -o out", "--out-dir"),
        ("- --id order=id --out-dir d", "no name"),
        ("in.csv ./in.csv --id order=id --out-dir d", "both be written as d/in.csv"),
        ("store --id order=id -o out", "store is a folder"),
        ("in.csv --id order=id -o store", "needs for the store"),
        ("in.csv --id order=id -o x.xlsx", "like a workbook"),
        ("in.csv --id order=id -o x.Parquet.gz", "like a Parquet file"),
        ("in.csv --id order=id --out-dir gs://b/out", "no such place"),
        ("https://host/in.csv --id order=id -o out", "no such place"),
        ("in.csv --id order=id -o out --work-dir gs://b/work", "no such place"),
        ("in.csv --id order=id -o ./in.csv", "is an input"),
        ("in.csv --id order=id -o link.csv", "is an input"),
        ("in.csv --id order=id --out-dir .", "is an input"),
        ("in.csv --id order=id -o out --report in.csv", "is an input"),
        ("in.csv --id order=id -o out --metrics in.csv", "is an input"),
        ("in.csv --id order=id -o out --report ./out", "both be written as"),
        ("in.csv --id order=id -o - --report -", "both be written as standard output"),
        ("in.csv --id order=id -o out --metrics store", "regular file"),
        ("in.csv --id order=id -o out --fast", "no option --fast"),
        ("in.csv --id order=id -o out --threads 0", "--threads takes"),
        ("in.csv --id order=id -o out --max-rejects -1", "--max-rejects takes"),
        ("in.csv --id order=id -o out --max-rejects 101%", "--max-rejects takes"),
        ("in.csv --id order=id -o out --delimiter ;;", "--delimiter takes"),
        ("in.csv --id order=id -o out --encoding UTF-8//IGNORE", "--encoding takes"),
        ("in.csv --id order=1 -o out --no-header", "needs --delimiter"),
        ("in.csv --id order=id -o out --shard 0/2", "needs --out-dir"),
        ("in.csv --id order=id --out-dir d --shard 2/2", "--shard takes"),
    ],
)
def test_wrong_usage_touches_nothing(rekey, arguments, says):
    (rekey.folder / "link.csv").symlink_to(rekey.write("in.csv", orders([1])))
    assert says in rekey("translate", *arguments.split(), code=2).stderr
    assert sorted(os.listdir(rekey.folder)) == ["in.csv", "link.csv", "store"]
    assert rekey.read("in.csv") == orders([1])


@pytest.mark.parametrize("second", ["--id customer=ID", "--drop id", "--keep id"])
def test_a_column_has_one_role(rekey, second):
    assert "named twice" in refuse(rekey, orders([1]), *second.split(), code=2)


def test_help_and_version_go_to_standard_output(rekey):
    assert "translate" in rekey("--help").stdout
    assert "Examples:" in rekey("translate", "--help").stdout
    assert rekey("--version").stdout.startswith("rekey ")
    assert "no command 'transalte'" in rekey("transalte", code=2).stderr
    assert not rekey(code=2).stdout


# ---- Bad rows ----

ONE_BAD_IN_FOUR = "id,t\n1,a\n2,b,c\n3,d\n4,e\n"


@pytest.mark.parametrize("limit, code", [("0", 1), ("1", 3), ("24.9%", 1), ("25%", 3), ("0%", 1)])
def test_the_limit_on_bad_rows(rekey, limit, code):
    stderr = translate(rekey, ONE_BAD_IN_FOUR, "--max-rejects", limit, code=code).stderr
    assert "in.csv:3: expected 2 fields, found 3" in stderr
    assert "rekey-work/out.csv.rejects.csv" in stderr
    assert (rekey.folder / "out.csv").exists() == is_known(rekey, 4) == (code == 3)
    assert not is_known(rekey, 2)


def test_nothing_is_created_from_the_good_cells_of_a_bad_row(rekey):
    translate(rekey, "id,cust\n1,x\n2,3\n", "--max-rejects", "1", ids=BOTH, code=3)
    assert not is_known(rekey, 1)


@pytest.mark.parametrize("limit", ["9", "100%"])
def test_a_file_with_no_good_row_always_fails(rekey, limit):
    assert "no good one" in refuse(rekey, "id,t\n1,5,x\n2,6,y\n", "--max-rejects", limit)


def test_a_failed_file_creates_nothing_more_and_lists_a_thousand_bad_rows(rekey):
    content = "id,t\n" + "".join(f"{n},x{',y' * (n % 50 == 1)}\n" for n in range(1, 90_001))
    stderr = refuse(rekey, content)
    log = rekey.read("rekey-work/out.csv.rejects.log").decode().splitlines()
    assert [line.split(": ")[0] for line in log] == [f"in.csv:{n * 50 + 2}" for n in range(1000)]
    assert stderr.count("expected 2 fields") == 5
    assert rekey.report("out.csv")["ids"]["order"]["created"] == 0
    assert not is_known(rekey, 30_000)


def test_rejects_are_private_and_a_clean_run_removes_them(rekey):
    translate(rekey, ONE_BAD_IN_FOUR, "--max-rejects", "1", code=3)
    assert mode(rekey, "rekey-work") == 0o700
    for extension in "csv", "log":
        assert mode(rekey, f"rekey-work/out.csv.rejects.{extension}") == 0o600
    translate(rekey, "id,t\n1,a\n")
    assert not list(rekey.folder.glob("rekey-work/*rejects*"))


# ---- The report ----


def test_the_report_and_the_summary(rekey, identity):
    content = "Orders\nid,cust\n1,7\n1,7\n\n2,NULL\nx,8\n"
    options = "--max-rejects", "1", "--report", "logs/r.json", "--work-dir", "w"
    result = translate(rekey, content, *options, ids=BOTH, code=3)
    report = json.loads(rekey.read("logs/r.json"))
    datetime.datetime.strptime(report.pop("started_at"), "%Y-%m-%dT%H:%M:%SZ")
    assert isinstance(report.pop("seconds"), float)
    usage = {"requests", "retries", "throttled", "read_units", "write_units", "latency_ms"}
    assert set(report.pop("dynamodb")) == usage
    assert report.pop("timeline")[-1]["rows"] == 7
    assert report.pop("version") in rekey("--version").stdout
    columns = {"ids": {"id": "order", "cust": "customer"}, "dropped": [], "kept": []}
    sizes = {"input_bytes": len(content), "output_bytes": len(rekey.read("out.csv"))}
    counts = {"read": 6, "written": 3, "rejected": 1, "skipped": 2}
    outcome = {"status": "rejects", "error": None, "rows": counts}
    assert report == outcome | {
        "format": 1,
        "command": "translate",
        "exit_code": 3,
        "rejects": {"ID is not a whole number": 1},
        "dry_run": False,
        "store": {"location": "store", "identity": identity},
        "ids": {
            "order": {"translated": 3, "missing": 0, "created": 2},
            "customer": {"translated": 2, "missing": 1, "created": 1},
        },
        "files": [outcome | {"input": "in.csv", "output": "out.csv", "columns": columns} | sizes],
    }
    assert "6 read, 3 written, 1 rejected, 2 skipped" in result.stderr and not result.stdout
    assert not (rekey.folder / "rekey-work").exists()


# ---- Pipes and other outputs ----


def test_a_pipe_gives_what_a_file_gives(rekey):
    content = orders(range(1, 30_001)) + b"Total\n"
    options = *BOTH, "--skip-footer", "1"
    piped = rekey("translate", "-", *options, "-o", "-", stdin=content).stdout
    translate(rekey, content, ids=options)
    assert piped.encode() == rekey.read("out.csv")
    assert rows(rekey, "stdout") == (60_001, 60_000, 0, 1)


def test_a_small_file_that_fails_shows_nothing_on_standard_output(rekey):
    result = rekey("translate", "-", *ORDER, "-o", "-", stdin=ONE_BAD_IN_FOUR.encode(), code=1)
    assert "stdin:3: " in result.stderr and not result.stdout


def test_named_pipes_are_read_and_written_in_place(rekey):
    for name in "from", "to":
        os.mkfifo(rekey.folder / name)
    process = rekey.start("translate", "from", *ORDER, "-o", "to")
    with open(rekey.folder / "to", "rb") as output:
        rekey.write("from", "id\n1\n")
        assert masked(output.read()) == b"id\n<1>\n"
    rekey.finish(process)


def test_a_gz_output_is_the_plain_one_compressed(rekey):
    translate(rekey, orders(range(1, 30_001)))
    rekey("translate", "in.csv", *ORDER, "-o", "out.csv.gz")
    assert gzip.decompress(rekey.read("out.csv.gz")) == rekey.read("out.csv")


def test_replacing_an_output_keeps_its_link_and_its_mode(rekey):
    target = rekey.write("elsewhere/real.csv", "earlier")
    target.chmod(0o640)
    (rekey.folder / "out.csv").symlink_to(target)
    translate(rekey, "id\n1\n")
    assert masked(target.read_bytes()) == b"id\n<1>\n" and mode(rekey, target) == 0o640
