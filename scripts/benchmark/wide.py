#!/usr/bin/env python3
"""Time rekey alone, on awkward inputs, on IDs of each shape, and at ten times the size.

Prints Markdown tables of medians.
"""

import argparse
import csv
import shlex
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from compare import Timing, export, scenarios, timed
from make_orders import SPELLINGS

IDS = "--id order=order_id --id customer=customer_id"
Rows = Iterator[list[str]]


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder, self.store = args, folder, "store"

    def shell(self, command: str, exit_code: int = 0) -> Timing:
        """Heap is that of the command's first process."""
        setting = f"cd {shlex.quote(str(self.folder))}; R={shlex.quote(self.args.rekey)}"
        script = f"{setting}; export REKEY_STORE={self.store}; {command}"
        return timed(["bash", "-ec", script], exit_code)

    def median(self, command: str, before: str = ":", exit_code: int = 0) -> Timing:
        samples = []
        for _ in range(self.args.runs):
            self.shell(f"rm -rf out out.csv* rekey-work; {before}; sync -f .")
            samples.append(self.shell(command, exit_code))
        seconds, cpu_seconds, heaps = zip(*samples)
        return Timing(statistics.median(seconds), statistics.median(cpu_seconds), max(heaps))

    def export(self, scenario: str, rows: int) -> Path:
        return export(self.args.work, scenarios(rows, self.args.seed)[scenario].timed)


def new_store(rule: str = "integer") -> str:
    return f"rm -rf store; $R init --kind order:{rule} --kind customer:{rule}"


def translate(source: object, more: str = "-o out.csv") -> str:
    return f"exec $R translate {source} {IDS} {more}"


def read_rows(path: Path) -> Rows:
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.reader(file)


def write_rows(
    path: Path,
    rows: Iterable[list[str]],
    delimiter: str = ",",
    end: str = "\n",
    quote: bool = False,
) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        quoting = csv.QUOTE_ALL if quote else csv.QUOTE_MINIMAL
        csv.writer(file, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(rows)


def forms(bench: Bench) -> None:
    count = bench.args.rows * 2 // 5
    plain, shaped = bench.export("backfill", count), bench.folder / "in.csv"

    def edited(edit: Callable[[list[str]], list[str]], rows: int = count) -> Callable[[], None]:
        def every_row() -> Rows:
            source = read_rows(plain)
            header = next(source)
            for number, row in enumerate(map(edit, islice(source, rows))):
                if number == 0:
                    yield header + [f"extra{i}" for i in range(len(row) - len(header))]
                yield row

        return lambda: write_rows(shaped, every_row())

    def rewritten(change: Callable[[bytes], bytes]) -> Callable[[], object]:
        return lambda: shaped.write_bytes(change(plain.read_bytes()))

    def inch_marks(text: bytes) -> bytes:
        return text.replace(b",Notebook,1,1", b',27" book,1,1').replace(
            b",Notebook,2,2", b',9" book,2,2'
        )

    same = rewritten(lambda text: text)
    cases: dict[str, tuple[Callable[[], object], str]] = {
        "plain": (same, translate("in.csv")),
        "CRLF": (lambda: write_rows(shaped, read_rows(plain), end="\r\n"), translate("in.csv")),
        "every field quoted": (
            lambda: write_rows(shaped, read_rows(plain), quote=True),
            translate("in.csv"),
        ),
        "semicolons": (lambda: write_rows(shaped, read_rows(plain), ";"), translate("in.csv")),
        "inch marks": (rewritten(inch_marks), translate("in.csv")),
        "200 columns": (
            edited(lambda row: row + ["ab", "", "1.5", "xyz"] * 47, count // 8),
            translate("in.csv"),
        ),
        "cells of 1 MB": (
            edited(lambda row: row + ["x" * 10**6], count // 10**4),
            translate("in.csv"),
        ),
        "shuffled integers": (
            edited(lambda row: [str(int(row[0]) * 7654321 % 999999937), *row[1:]]),
            translate("in.csv"),
        ),
        "one ID in every row": (
            edited(lambda row: ["77777", row[1], "77777", *row[3:]]),
            translate("in.csv"),
        ),
        "UTF-16": (rewritten(lambda text: text.decode().encode("utf-16")), translate("in.csv")),
    }
    print(
        "| Input, on a new store | MB | Seconds | Time per byte, against plain |\n|---|---|---|---|"
    )
    base = 0.0
    for name, (make, command) in cases.items():
        make()
        seconds = bench.median(command, new_store()).seconds
        size = shaped.stat().st_size
        base = base or seconds / size
        print(
            f"| {name} | {size / 1e6:.0f} | {seconds:.2f} | {seconds / size / base:.2f} |",
            flush=True,
        )


def small_files(bench: Bench) -> None:
    header, *rows = islice(read_rows(bench.export("backfill", bench.args.rows)), 200_001)
    (bench.folder / "parts").mkdir()
    each = iter(rows)
    for number in range(2000):
        write_rows(bench.folder / f"parts/{number}.csv", [header, *islice(each, 100)])
    write_rows(bench.folder / "whole.csv", [header, *rows])
    write_rows(bench.folder / "ten.csv", [header, *rows[:10]])
    cases = {
        "10 rows, start-up included": translate("ten.csv"),
        "200,000 rows in one file": translate("whole.csv"),
        "the same in 2,000 files": translate("parts/*.csv", "--out-dir out"),
        "copying and syncing those 2,000": "cp -r parts out; sync out/*",
    }
    print("| Job, on a new store | Seconds |\n|---|---|")
    for name, command in cases.items():
        print(f"| {name} | {bench.median(command, new_store())[0]:.3f} |", flush=True)


def bytes_a_mapping(bench: Bench) -> float:
    bench.shell("rm out.csv; $R export | wc -l >count")
    size = sum(path.stat().st_size for path in (bench.folder / "store").iterdir())
    return size / (int((bench.folder / "count").read_text()) - 1)


def scale(bench: Bench) -> None:
    print("| Scenario | Rows | Seconds | CPU | Heap, MiB | Bytes a mapping | `nightly` after |")
    print("|---|---|---|---|---|---|---|")
    for name, rule in ("backfill", "integer"), ("hashed", "text"):
        for rows in bench.args.rows, bench.args.rows * 10:
            seconds, cpu, heap = bench.median(translate(bench.export(name, rows)), new_store(rule))
            each = bytes_a_mapping(bench)
            bench.shell("mv store kept")
            tonight = scenarios(rows, bench.args.seed)["nightly"].timed
            source = export(bench.args.work, tonight + ["--ids", "hashed"] * (rule == "text"))
            nightly = bench.median(translate(source), "rm -rf store; cp -r kept store").seconds
            shutil.rmtree(bench.folder / "kept")
            count = int(scenarios(rows, 0)[name].timed[0])
            figures = f"{seconds:.2f} | {cpu:.2f} | {heap} | {each:.1f} | {nightly:.3f}"
            print(f"| {name} | {count:,} | {figures} |", flush=True)


def shapes_of_id(bench: Bench) -> None:
    print("| IDs | New, seconds | CPU | Again, seconds | CPU | Heap, MiB | Bytes a mapping |")
    print("|---|---|---|---|---|---|---|")
    for name in SPELLINGS:
        arguments = scenarios(bench.args.rows, bench.args.seed)["backfill"].timed
        command = translate(export(bench.args.work, [*arguments, "--ids", name]))
        rule = "integer" if SPELLINGS[name](1).isdigit() else "text"
        runs = bench.median(command, new_store(rule)), bench.median(command)
        times = " | ".join(f"{run.seconds:.2f} | {run.cpu_seconds:.2f}" for run in runs)
        heap = max(run.heap_mib for run in runs)
        print(f"| {name} | {times} | {heap} | {bytes_a_mapping(bench):.1f} |", flush=True)


def run_part(parts: dict[str, Callable[[Bench], None]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rekey", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "rekey-bench"))
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        parts[args.part](Bench(args, Path(folder)))


if __name__ == "__main__":
    run_part(
        {
            "forms": forms,
            "ids": shapes_of_id,
            "small": small_files,
            "scale": scale,
        }
    )
