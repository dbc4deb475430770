#!/usr/bin/env python3
"""Time each command and form of input at several sizes, and a night on a very large store.

`sizes` needs the AWS variables to point at MinIO, and `sizes-dynamodb` at dynalite.
"""

import uuid
from typing import NamedTuple

from compare import Timing, export
from wide import IDS, Bench, run_part, translate

INIT = "$R init --kind order:integer --kind customer:integer"
JOB = """{input: parts, out-dir: out,
          tables: [{files: plain.csv, id: [order=order_id, customer=customer_id]}]}"""


class Case(NamedTuple):
    name: str
    command: str
    make_input: str = ":"  # from plain.csv
    start_store: str | None = INIT  # or None, for the store of the case before
    exit_code: int = 0


FORMS = [
    Case("scoped", translate("plain.csv", "-o out.csv --scope order=currency"),
         start_store=f"{INIT} --scoped order"),
    Case("matched", translate("plain.csv", r"-o out.csv --match 'order_id=\d+'")),
    Case("`--backslash`, an escape in every row", translate("in.csv", "-o out.csv --backslash"),
         r"""sed 's/""/\\"/g; s/,EUR,/,E\\,R,/' plain.csv >in.csv"""),
    Case("`--no-quotes`", translate("in.csv", "-o out.csv --no-quotes"),
         r"sed '/^back/d; s/, / /g' plain.csv >in.csv"),
    Case("half the rows rejected", translate("in.csv", "-o out.csv --max-rejects 99%"),
         "sed -E 's/^([0-9]*[13579]),/\\1x,/' plain.csv >in.csv", exit_code=3),
    Case("gzip at both ends", translate("in.csv.gz", "-o out.csv.gz"),
         "gzip -1 <plain.csv >in.csv.gz"),
    Case("zstd at both ends", translate("in.csv.zst", "-o out.csv.zst"),
         "zstd -1 <plain.csv >in.csv.zst"),
    Case("pipes at both ends", f"{translate('-', '-o -')} < <(cat plain.csv) > >(cat >out.csv)"),
    Case("as a job", "exec $R run job.yml",
         f"mkdir -p parts; ln -sf ../plain.csv parts; echo '{JOB}' >job.yml"),
    Case("`--dry-run`", translate("plain.csv", "--dry-run")),
]  # fmt: skip
ON_S3 = Case(
    "from S3 to S3",
    translate("s3://bench/in.csv", "-o s3://bench/out.csv"),
    "aws s3 mb s3://bench || :; aws s3 cp --quiet plain.csv s3://bench/in.csv",
)
COMMANDS = [
    Case("`translate`", translate("plain.csv", "-o done.csv"), "rm -f done.csv"),
    Case("the same again", translate("plain.csv"), start_store=None),
    Case("`--reverse`", translate("done.csv", "-o out.csv --reverse"), start_store=None),
    Case("`verify` of the file", f"exec $R verify plain.csv done.csv {IDS}", start_store=None),
    Case("`verify` of the store", "exec $R verify", "rm done.csv", None),
    Case("`status`", "exec $R status", start_store=None),
    Case("`lookup` of an ID", "exec $R lookup order 1000000", start_store=None),
    Case("`lookup --reverse`", "exec $R lookup --reverse order $(<uuid)",
         "$R lookup order 1000000 | grep -o '[-0-9a-f]\\{36\\}' >uuid", None),
    Case("`export`", "exec $R export -o all.csv", start_store=None),
    Case("`backup`", "exec $R backup -o all.backup", start_store=None),
    Case("`export --format dynamodb`", "exec $R export --format dynamodb --out-dir out",
         "$R freeze", None),
    Case("`restore`", "exec $R restore all.backup", start_store=":"),
    Case("`import`", "exec $R import all.csv"),
]  # fmt: skip


def measure(bench: Bench, case: Case, on_dynamodb: bool) -> Timing:
    bench.shell(f"rm -f in.csv*; {case.make_input}")
    if case.start_store is None:
        return bench.median(case.command, "cat plain.csv >/dev/null")
    if on_dynamodb:
        bench.store = f"dynamodb://{uuid.uuid4()}"
    before = f"rm -rf store; {case.start_store}; cat *.csv >/dev/null"
    return bench.median(case.command, before, case.exit_code)


def table(bench: Bench, sizes: list[int], cases: list[Case], on_dynamodb: bool) -> None:
    results: dict[str, list[Timing]] = {case.name: [] for case in cases}
    bench.args.runs = 1
    for rows in sizes:
        source = bench.export("backfill", rows)
        bench.shell(f"ln -sf {source} plain.csv")
        for case in cases:
            results[case.name].append(measure(bench, case, on_dynamodb))
    print(f"| Seconds | {' | '.join(f'{rows:,} rows' for rows in sizes)} | Its CPU | Heap, MiB |")
    print("|---" + "|--:" * (len(sizes) + 2) + "|")
    for name, timings in results.items():
        seconds = " | ".join(f"{timing.seconds:.3g}" for timing in timings)
        print(f"| {name} | {seconds} | {timings[-1].cpu_seconds:.3g} | {timings[-1].heap_mib} |")


def in_a_folder(bench: Bench) -> None:
    table(bench, [10, 50_000, bench.args.rows * 10], [*COMMANDS, *FORMS, ON_S3], False)


def in_a_table(bench: Bench) -> None:
    cases = [case for case in COMMANDS + FORMS if "--format dynamodb" not in case.name]
    table(bench, [10, bench.args.rows // 100], cases, True)


def huge(bench: Bench) -> None:
    """Each job starts with none of the store in the page cache."""
    count = bench.args.rows * 100
    step, bench.args.runs = count // 10, 1
    bench.shell(INIT)
    building = []
    for first in range(1, count, step):
        bench.shell(f"(echo id; seq {first} {first + step - 1}) >in.csv")
        building.append(bench.median("exec $R translate in.csv --id order=id -o out.csv"))
    bench.shell("rm in.csv out.csv")
    size = (bench.folder / "store/mappings").stat().st_size
    print(f"{count:,} mappings, {size / count:.1f} bytes each")
    print("| Job | Seconds | Heap, MiB |\n|---|--:|--:|")
    for name, timing in ("the first tenth", building[0]), ("the last tenth", building[-1]):
        print(f"| {name} | {timing.seconds:.3g} | {timing.heap_mib} |")

    seed, customers = ["--seed", str(bench.args.seed)], ["--customers", str(count)]
    night = export(bench.args.work, ["50000", "--first", str(count - 10_000), *seed, *customers])
    scattered = "--id order=order_id --id order=customer_id --allow swapped-columns -o out.csv"
    jobs = {
        "a night's 50,000 rows": translate(night),
        "again, with a known ID from anywhere in each": f"exec $R translate {night} {scattered}",
        "`backup`": "exec $R backup -o out.csv.backup",
    }
    for name, command in jobs.items():
        timing = bench.median(command, "sync; dd if=store/mappings iflag=nocache count=0")
        print(f"| {name} | {timing.seconds:.3g} | {timing.heap_mib} |", flush=True)


if __name__ == "__main__":
    run_part({"sizes": in_a_folder, "sizes-dynamodb": in_a_table, "huge": huge})
