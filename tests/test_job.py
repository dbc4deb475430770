"""`rekey run` and `rekey verify --job`, and folders as inputs."""

import json
import os
import re
import shutil

import pytest

from support import dumps
from support.exports import ORDER, is_known, masked, orders
from support.program import ROOT


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def statuses(rekey, name="report.json"):
    files = json.loads(rekey.read(f"rekey-work/{name}"))["files"]
    return {file["input"]: file["status"] for file in files}


# ---- Whole systems ----


def write_dump(rekey, seed):
    rekey(*dumps.INIT)
    rekey.write("job.yml", dumps.JOB)
    for path, text in dumps.make_dump(seed).items():
        rekey.write(f"dump/{path}", text)


def joins(folder, order_key):
    """The places of the rows that each join pairs."""
    customers = list(dumps.read_table(folder, "customers.csv"))
    lines = list(dumps.read_table(folder, "**/orders.csv"))
    mentions = [
        (place, order_key(row["shop"], id))
        for place, row in dumps.read_table(folder, "**/events.csv")
        for id in re.findall(r'/orders/([^"?]+)', row["payload"])
    ]
    keys = [(place, order_key(row["shop"], row["order_id"])) for place, row in lines]
    return [
        {(a, b) for a, x in customers for b, y in lines if x["customer_id"] == y["customer_id"]},
        {(a, b) for a, x in keys for b, y in keys if x == y},
        {(a, b) for a, x in mentions for b, y in keys if x == y},
    ]


def check_dump(rekey, seed):
    write_dump(rekey, seed)
    rekey("run", "job.yml")
    before = joins(rekey.folder / "dump", lambda shop, id: (shop, id))
    assert all(before) and joins(rekey.folder / "out", lambda shop, id: id) == before
    rekey("verify", "--job", "job.yml")

    rekey.write("back.yml", dumps.JOB + "reverse: true\n")
    rekey("run", "back.yml", "--input", "out", "--out-dir", "back")
    rekey("verify", "--job", "back.yml", "--input", "out", "--out-dir", "back")
    assert tree(rekey.folder / "back") == tree(rekey.folder / "dump")


@pytest.mark.parametrize("seed", range(8))
def test_every_join_holds_and_the_way_back_restores_the_bytes(rekey, seed):
    check_dump(rekey, seed)


def test_on_dynamodb_too(rekey, connect, dynalite):
    connect(dynalite)
    check_dump(rekey, 100)


def test_the_sample_passes(rekey):
    shutil.copytree(ROOT / "data", rekey.folder / "data")
    rekey(*re.search(r"rekey (init.*)", rekey.read("data/job.yml").decode())[1].split())
    rekey("run", "data/job.yml")
    assert set(tree(rekey.folder / "out")) == set(tree(rekey.folder / "data")) - {"job.yml"}
    assert not re.search(rb"order \d{5}\b|@", rekey.read("out/tickets.csv"))


def test_a_dry_run_lists_the_tables_files_and_foretells_the_real_one(rekey):
    write_dump(rekey, 1)
    said = rekey("run", "job.yml", "--dry-run", "--report", "-")
    assert "table 2 (**/orders*.csv) takes de/0/orders.csv" in said.stderr
    assert not (rekey.folder / "out").exists()
    real = json.loads(rekey("run", "job.yml", "--report", "-").stdout)
    assert json.loads(said.stdout)["ids"] == real["ids"]


def test_shards_share_out_a_job_and_resume_skips_what_they_did(rekey):
    write_dump(rekey, 2)
    rekey("translate", "dump/customers.csv", "--id", "customer=customer_id", "-o", "-")
    shares = []
    for shard in range(3):
        rekey("run", "job.yml", "--shard", f"{shard}/3")
        shares += statuses(rekey, f"report-{shard}-of-3.json")
    rekey("run", "job.yml", "--resume")
    assert statuses(rekey) == dict.fromkeys(shares, "skipped")
    assert len(shares) == len(tree(rekey.folder / "dump"))


def test_verify_names_the_file_that_differs_and_spares_the_jobs_report(rekey):
    write_dump(rekey, 3)
    rekey.write("job.yml", dumps.JOB + "report: job.json\nresume: true\nshard: 0/1\n")
    rekey("run", "job.yml")
    report = rekey.read("job.json")
    rekey.write("out/customers.csv", rekey.read("out/customers.csv").replace(b"Ann", b"Amy", 1))
    assert "out/customers.csv:2: changed" in rekey("verify", "--job", "job.yml", code=3).stderr
    (rekey.folder / "out/de/0/events.csv").unlink()
    assert "out/de/0/events.csv" in rekey("verify", "--job", "job.yml", code=1).stderr
    assert rekey.read("job.json") == report


# ---- Which table takes what ----

FOLDERS = "input: in\nout-dir: out\nid: order=id\n"


def run_job(rekey, text, *options, code=0):
    rekey("init")
    rekey.write("job.yml", text)
    return rekey("run", "job.yml", *options, code=code).stderr


def test_a_file_that_no_table_or_two_tables_take_fails_and_the_others_go_on(rekey):
    for name in "a.csv", "ab.csv", "c.csv", "notes.txt", "deep/notes.txt":
        rekey.write(f"in/{name}", orders([1]))
    text = FOLDERS + "ignore: ['*.txt']\ntables: [{files: a*.csv}, {files: '*b.csv'}, {files: z}]"
    said = run_job(rekey, text, code=1)
    assert "in/ab.csv: two tables" in said and "in/c.csv: no table" in said
    assert "in/deep/notes.txt: no table" in said and "table 3 (z) takes no file" in said
    assert list(tree(rekey.folder / "out")) == ["a.csv"]


@pytest.mark.parametrize(
    "pattern, taken",
    [
        ("*.csv", "a.csv"),
        ("./x/*", "x/a.csv"),
        ("**/a.csv", "a.csv x/a.csv x/y/a.csv"),
        ("x/**", "x/a.csv x/y/a.csv x/y/x/b.csv"),
        ("**/x/*.csv", "x/a.csv x/y/x/b.csv"),
        ("x/**/y/**/[ab].cs?", "x/y/a.csv x/y/x/b.csv"),
        ("x", ""),
    ],
)
def test_patterns(rekey, pattern, taken):
    for name in "a.csv", "x/a.csv", "x/y/a.csv", "x/y/x/b.csv":
        rekey.write(f"in/{name}", orders([1]))
    run_job(rekey, FOLDERS + f"tables: [{{files: '{pattern}'}}]", code=1)
    assert sorted(tree(rekey.folder / "out")) == taken.split()


# ---- Keys ----


def test_a_table_beats_the_top_level_and_the_command_line_beats_both(rekey):
    for name in "a.csv", "b.csv", "c.csv":
        rekey.write(f"in/{name}", "id,x,y\n1,p,q\nbad,p,q\n")
    text = FOLDERS + (
        "drop: x\nmax-rejects: 90%\ntables:\n"
        "- {files: a.csv}\n- {files: b.csv, drop: [y], max-rejects: 0}\n- {files: c.csv, drop: []}"
    )
    run_job(rekey, text, code=1)
    assert list(statuses(rekey).values()) == ["rejects", "failed", "rejects"]
    run_job(rekey, text, "--max-rejects", "1", code=3)
    rows = [masked(content).split()[1] for _, content in sorted(tree(rekey.folder / "out").items())]
    assert rows == [b"<1>,,q", b"<1>,p,", b"<1>,p,q"]


def test_paths_start_at_the_job_file_whose_store_beats_the_environments(rekey):
    identity = rekey("init", "--store", "job/ids").stdout.strip()
    rekey.write("job/in/a.csv", orders([1]))
    keys = f"store: ids\nexpect-store: {identity}\nwork-dir: work\ntables: [{{files: '*'}}]"
    rekey.write("job/job.yml", FOLDERS + keys)
    rekey("run", "job/job.yml")
    assert sorted(os.listdir(rekey.folder / "job")) == ["ids", "in", "job.yml", "out", "work"]
    rekey("init")
    assert "not the expected" in rekey("run", "job/job.yml", "--store", "store", code=1).stderr


TABLE = "tables:\n  - files: a.csv\n"


@pytest.mark.parametrize(
    "text, says",
    [
        (FOLDERS + TABLE + "    dorp: x\n", "job.yml:6: a table has no key `dorp`"),
        (FOLDERS + TABLE + "    store: x\n", "job.yml:6: a table has no key `store`; it belongs"),
        (FOLDERS + "output: x\n" + TABLE, "job.yml:4: the top level has no key `output`"),
        (FOLDERS + TABLE + "    load-users: {usr: x}\n", "job.yml:6: a load has no key `usr`"),
        (FOLDERS + TABLE + "    load-users: {user: x}\n", "table 1 (a.csv): name the orders table"),
        (FOLDERS + "id: order=x\n" + TABLE, "job.yml:4: `id` is given twice"),
        (FOLDERS + "threads: many\n" + TABLE, "job.yml:4: --threads takes a number"),
        (FOLDERS + "resume: [1]\n" + TABLE, "job.yml:4: `resume` takes true or false"),
        (FOLDERS + "drop:\n" + TABLE, "job.yml:4: `drop` takes a value"),
        (FOLDERS + 'drop: "a\\0b"\n' + TABLE, "job.yml:4: `drop` takes a value"),
        (FOLDERS + TABLE + "    no-header: true\n", "needs --delimiter"),
        (FOLDERS + "tables:\n  - files: *.csv\n", "job.yml:5: this is not YAML"),
        (FOLDERS + "tables: [{drop: x}]", "job.yml:4: a table needs `files`"),
        (FOLDERS + "tables: &t [*t]", "a table takes keys"),
        (FOLDERS + "report: job.yml\n" + TABLE, "job.yml is an input"),
        (FOLDERS, "a job needs `tables`"),
        (FOLDERS + TABLE + "---\nresume: true\n", "one document"),
        ("[" * 100_000, "10 levels"),
        ("# nothing\n", "is empty"),
        ("id: order=id\n" + TABLE, "`input` and `out-dir`"),
        ("input: in\nout-dir: out\n" + TABLE, "table 1 (a.csv): name an ID column"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_job_file_touches_nothing(rekey, text, says):
    rekey.write("in/a.csv", orders([1]))
    assert says in run_job(rekey, text, code=2)
    assert sorted(os.listdir(rekey.folder)) == ["in", "job.yml", "store"]


# ---- Folders ----


def test_a_folder_is_mirrored_but_for_what_is_no_delivery(rekey):
    rekey("init")
    delivered = ["a/orders.csv", "b/orders.csv", "top.txt"]
    for name in [*delivered, ".hidden", "_SUCCESS", "a/_tmp/x.csv", "b/x.csv.part", "x.tmp"]:
        rekey.write(f"in/{name}", orders([1]) if name in delivered else "junk")
    rekey("translate", "in/", *ORDER, "--out-dir", "out")
    assert sorted(tree(rekey.folder / "out")) == delivered
    rekey("verify", "in", "out", *ORDER)
    rekey.write("in/b/orders.csv", orders([1, 1]))
    assert "in/b/orders.csv:" in rekey("verify", "in", "out", *ORDER, code=3).stderr


def test_rejects_keep_the_path_within_the_folder(rekey):
    rekey("init")
    for month in "jan", "feb":
        rekey.write(f"in/{month}/a.csv", f"id\n1\n{month}\n")
    rekey("translate", "in", *ORDER, "--out-dir", "out", "--max-rejects", "1", code=3)
    assert rekey.read("rekey-work/jan/a.csv.rejects.csv") == b"id\njan\n"


def test_what_cannot_be_read_in_a_folder_is_named_and_the_others_go_on(rekey):
    rekey("init")
    rekey.write("in/good.csv", orders([1]))
    os.mkfifo(rekey.folder / "in/pipe")
    (rekey.folder / "in/lost").symlink_to("nowhere")
    (rekey.folder / "in/circle").symlink_to(".")
    (rekey.folder / "unmounted").mkdir()
    said = rekey("translate", "in", "unmounted", *ORDER, "--out-dir", "out", code=1).stderr
    assert all(f"{name}: " in said for name in ("in/pipe", "in/lost", "in/circle", "unmounted"))
    assert is_known(rekey, 1)


@pytest.mark.parametrize(
    "option", ["--out-dir", "--work-dir", "--store", "--report", "--metrics"]
)
def test_nothing_is_written_within_an_input_folder(rekey, option):
    rekey.write("in/a.csv", orders([1]))
    (rekey.folder / "link").symlink_to("in")
    options = {"--out-dir": "out", option: "link/inner"}
    said = rekey("translate", "in", *ORDER, *sum(options.items(), ()), code=2).stderr
    assert "lies in the input folder" in said and os.listdir(rekey.folder / "in") == ["a.csv"]


def test_a_shard_is_the_same_wherever_the_folder_lies(rekey):
    rekey("init")
    for month in range(24):
        rekey.write(f"here/{month}/orders.csv", orders([1]))
    shutil.copytree(rekey.folder / "here", rekey.folder / "far/away")
    for folder, out in ("here", "a"), ("far/away/", "b"):
        rekey("translate", folder, *ORDER, "--out-dir", out, "--shard", "1/2")
    assert tree(rekey.folder / "a") == tree(rekey.folder / "b")
    assert 0 < len(tree(rekey.folder / "a")) < 24


def test_the_way_back_leaves_the_loads_out(rekey):
    rekey("init")
    rekey.write("old/a.csv", "id\n71\n")
    rekey("translate", "old", *ORDER, "--out-dir", "new")
    table = "{files: a.csv, id: order=id, load-users: {table: Orders, user: id}}"
    rekey.write("job.yml", f"reverse: true\nretry-for: 0\ntables: [{table}]\n")
    rekey("run", "job.yml", "--input", "new", "--out-dir", "back")
    assert rekey.read("back/a.csv") == b"id\n71\n"


def test_a_job_file_that_is_not_utf8_is_told_so(rekey):
    rekey.write("job.yml", b"input: in\n# caf\xe9 \n")
    assert "save the file as UTF-8" in rekey("run", "job.yml", code=2).stderr


def test_a_file_beside_its_own_archive_is_not_told_to_give_the_folder(rekey):
    rekey("init")
    for name in "a.csv", "a.csv.bz2":
        rekey.write(f"in/{name}", "id\n71\n")
    assert "rename" in rekey("translate", "in", *ORDER, "--out-dir", "out", code=2).stderr


def test_the_way_back_does_not_decode_a_translation_again(rekey):
    rekey.write("in/a.csv", "id,town\n1,Köln\nTotal,\n".encode("latin-1"))
    text = FOLDERS + "encoding: latin1\nskip-footer: 1\n" + TABLE
    run_job(rekey, text)
    run_job(rekey, text + "reverse: true", "--input", "out", "--out-dir", "back")
    assert rekey.read("back/a.csv").decode() == "id,town\n1,Köln\n"
    command = "translate", "--reverse", "out/a.csv", *ORDER, "-o", "-", "--encoding", "latin1"
    assert "garbled" in rekey(*command, code=2).stderr
