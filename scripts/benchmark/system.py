#!/usr/bin/env python3
"""Time scopes, patterns, the way back and jobs, each beside what it should keep up with.

Needs duckdb on PATH. Prints a Markdown table of medians.
"""

from itertools import islice
from pathlib import Path

from compare import Timing
from wide import IDS, Bench, new_store, read_rows, run_part, translate, write_rows

JOB = """
input: parts
out-dir: out
tables:
  - {files: "*[0-4].csv", id: [order=order_id, customer=customer_id]}
  - {files: "*[5-9].csv", id: [order=order_id, customer=customer_id]}
"""

MAPPING_IN_DUCKDB = """
CREATE TABLE ids AS FROM read_csv('ids.csv', types = ['VARCHAR', 'VARCHAR', 'UUID']);
CREATE TABLE orders AS SELECT old_id, new_id FROM ids WHERE kind = 'order';
CREATE TABLE customers AS SELECT old_id, new_id FROM ids WHERE kind = 'customer';
"""

# As in peer_duckdb.sh, the rows come out in the join's order.
REVERSE_IN_DUCKDB = """
SET preserve_insertion_order = false;
COPY (SELECT src.* REPLACE (o.old_id AS order_id, c.old_id AS customer_id)
      FROM read_csv('new.csv', all_varchar = true, delim = ',', quote = '"', escape = '"') src
      JOIN orders o ON order_id::UUID = o.new_id JOIN customers c ON customer_id::UUID = c.new_id)
TO 'out.csv';
"""


def show(name: str, ours: Timing, other_name: str, other: Timing) -> None:
    figures = f"{ours.seconds:.3f} | {ours.heap_mib} | {other_name} | {other.seconds:.3f}"
    print(f"| {name} | {figures} | {ours.seconds / other.seconds:.2f} |", flush=True)


def places(bench: Bench, plain: Path) -> None:
    backfill = bench.median(translate(plain), new_store())
    scoped = translate(plain, "--scope order=currency -o out.csv")
    show("a scope", bench.median(scoped, f"{new_store()} --scoped order"), "plain", backfill)
    matched = translate(plain, r"--match 'order_id=\d+' -o out.csv")
    show("a pattern in every row", bench.median(matched, new_store()), "plain", backfill)


def way_back(bench: Bench, plain: Path) -> None:
    bench.shell(f"{new_store()}; $R translate {plain} {IDS} -o new.csv; $R export -o ids.csv")
    (bench.folder / "mapping.sql").write_text(MAPPING_IN_DUCKDB)
    (bench.folder / "reverse.sql").write_text(REVERSE_IN_DUCKDB)
    bench.shell("duckdb -bail ids.duckdb <mapping.sql")
    duckdb = bench.median("duckdb -bail ids.duckdb <reverse.sql; sync out.csv")
    ours = bench.median(translate("new.csv", "--reverse -o out.csv"))
    bench.shell(f"cmp out.csv {plain}")
    show("`--reverse`", ours, "DuckDB", duckdb)


def job(bench: Bench, plain: Path) -> None:
    rows = read_rows(plain)
    header = next(rows)
    (bench.folder / "parts").mkdir()
    for number in range(1000):
        write_rows(bench.folder / f"parts/{number:03}.csv", [header, *islice(rows, 500)])
    (bench.folder / "job.yml").write_text(JOB)
    at_once = bench.median(translate("parts", "--out-dir out"), new_store())
    as_job = bench.median("exec $R run job.yml", new_store())
    show("a job of 1,000 files", as_job, "one `translate`", at_once)


def whole_system(bench: Bench) -> None:
    print("| Job | Seconds | Heap, MiB | Beside | Its seconds | Ratio of times |")
    print("|---|--:|--:|---|--:|--:|")
    for part in places, way_back, job:
        part(bench, bench.export("backfill", bench.args.rows))


if __name__ == "__main__":
    run_part({"system": whole_system})
