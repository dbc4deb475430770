#!/usr/bin/env python3
"""Measures `rekey load orders`: its cost on moto beside one transaction per order, and its time and
memory on a large file, against a stub that takes everything, beside the time that the stub alone
needs. Prints Markdown tables."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bare_client

ROOT = Path(__file__).resolve().parents[2]
COLUMNS = ("user", "order", "time", "item", "price")
ORDERS = "orders.csv --user user --order order --time time --timezone Europe/Berlin"
ROWS_AN_ORDER = 3


class Cost(NamedTuple):
    requests: int
    write_units: float
    cpu: float
    seconds: float = 0
    mebibytes: float = 0


def ids(count: int, seed: int) -> Iterator[str]:
    chance = random.Random(seed)
    return (str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(count))


def orders(count: int, each: int) -> Iterator[tuple[str, str, str]]:
    users = list(ids(count // each, 1))
    for n, order in enumerate(ids(count, 2)):
        yield users[n % len(users)], order, f"2017-03-{n % 28 + 1:02} 12:00:{n % 60:02}"


def write_files(folder: Path, count: int, each: int) -> None:
    """The rows of an order lie as far apart as they can."""
    (folder / "users.csv").write_text("\n".join(["user", *ids(count // each, 1)]) + "\n")
    with open(folder / "orders.csv", "w") as file:
        file.write(",".join(COLUMNS) + "\n")
        for n in range(ROWS_AN_ORDER):
            file.writelines(f"{','.join(order)},item {n},9.99\n" for order in orders(count, each))


def run(rekey: Path, folder: Path, words: str) -> Any:
    """Gives the resource usage."""
    command = [str(rekey), *words.split(), "--quiet"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    # An audit finds that the stub has kept nothing.
    if process.returncode != (3 if words.startswith("audit") else 0):
        sys.exit(f"rekey {words} failed")
    return usage


def measure(rekey: Path, folder: Path, command: str, options: str) -> Cost:
    usage = run(rekey, folder, f"{command} {ORDERS} --report report.json {options}")
    report = json.loads((folder / "report.json").read_text())
    requests, units = report["dynamodb"]["requests"], report["dynamodb"]["write_units"]
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(requests, units, cpu, report["seconds"], usage.ru_maxrss / 1024)


def one_transaction_each(table: str, count: int, each: int) -> Cost:
    """The plain way, and generous to it: nothing is read from a file, and nothing is signed."""
    port = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
    started = time.process_time()
    for user, order, moment in orders(count, each):
        cells = zip(COLUMNS, (user, order, moment, "item 0", "9.99"))
        rows = [{"M": {name: {"S": cell} for name, cell in cells}}] * ROWS_AN_ORDER
        key = f"ORDER#{moment} +0000 UTC#{order}"
        put = {
            "TableName": table,
            "Item": {"pk": {"S": user}, "sk": {"S": key}, "rows": {"L": rows}},
            "ConditionExpression": "attribute_not_exists(pk)",
        }
        update = {
            "TableName": table,
            "Key": {"pk": {"S": user}, "sk": {"S": "USERINFO"}},
            "ConditionExpression": "attribute_exists(pk)",
            "UpdateExpression": "ADD orders_count :one",
            "ExpressionAttributeValues": {":one": {"N": "1"}},
        }
        body = json.dumps({"TransactItems": [{"Put": put}, {"Update": update}]})
        bare_client.call(port, "TransactWriteItems", body)
    # Two items under a kilobyte, at two units each.
    return Cost(count, 4 * count, time.process_time() - started)


def compare_costs(rekey: Path, folder: Path, count: int, each: int) -> None:
    write_files(folder, count, each)
    for table in "batched", "plain":
        run(rekey, folder, f"init --table {table}")
        run(rekey, folder, f"load users users.csv --user user --table {table}")
    costs = {
        "one transaction each, in Python": one_transaction_each("plain", count, each),
        "rekey": measure(rekey, folder, "load orders", "--table batched"),
        "rekey, again": measure(rekey, folder, "load orders", "--table batched"),
    }
    print(f"| An order on moto, at {each} a user | requests | write units | client CPU |")
    print("|---|--:|--:|--:|")
    for name, cost in costs.items():
        print(
            f"| {name} | {cost.requests / count:.3f} | {cost.write_units / count:.2f} "
            f"| {cost.cpu / count * 1e6:.0f} µs |"
        )


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def repeat_requests(port: int) -> Cost:
    """Sends the stub as many requests of each kind as it has just had, and as large."""
    tally = json.loads(bare_client.call(port, "Tally", "{}")).values()
    requests = []
    for kind in tally:
        requests += [kind["latest"].encode("latin1")] * kind["count"]
    random.Random(3).shuffle(requests)
    started = time.process_time()
    seconds = bare_client.time_requests(port, requests)
    return Cost(len(requests), 0, time.process_time() - started, seconds)


def measure_large_file(rekey: Path, folder: Path, rows: int, other: Path | None) -> None:
    count = -(-rows // ROWS_AN_ORDER)
    write_files(folder, count, 90)
    command = ["node", str(Path(__file__).with_name("orders_stub.mjs")), str(count)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as stub:
        try:
            assert stub.stdout
            port = int(stub.stdout.readline())
            os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"
            load = partial(measure, folder=folder, command="load orders", options="--table stub")
            steps = {
                "`load orders`": partial(load, rekey),
                "its requests, from a bare client": partial(repeat_requests, port),
                "`audit`": partial(load, rekey, command="audit"),
            }
            if other:
                steps[f"`load orders` by {other}"] = partial(load, other.resolve())
            print(f"\n| {rows:,} rows | requests | time | CPU | stub's CPU | stub busy | memory |")
            print("|---|--:|--:|--:|--:|--:|--:|")
            for name, step in steps.items():
                before = cpu_seconds(stub.pid)
                cost = step()
                stub_cpu = cpu_seconds(stub.pid) - before
                times = " | ".join(f"{each:.1f} s" for each in (cost.seconds, cost.cpu, stub_cpu))
                memory = f"{cost.mebibytes:.0f} MiB" if cost.mebibytes else ""
                busy = stub_cpu / cost.seconds
                print(f"| {name} | {cost.requests:,} | {times} | {busy:.0%} | {memory} |")
        finally:
            stub.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rekey", type=Path, help="the program to time")
    parser.add_argument("--orders", type=int, default=400, help="on moto; default: %(default)s")
    parser.add_argument("--rows", type=int, default=5_000_000, help="default: %(default)s")
    parser.add_argument("--beside", type=Path, help="another build, to load the large file too")
    parser.add_argument("--only", choices=["cost", "large"])
    parser.add_argument("--server-is-up", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.server_is_up:
        library = str(ROOT / "scripts/lib/servers.sh")
        subprocess.run(["bash", "-c", '. "$1" && install_moto', "-", library], check=True)
        serve = [sys.executable, str(ROOT / "tests/support/servers.py"), "moto"]
        return subprocess.run([*serve, sys.executable, *sys.argv, "--server-is-up"]).returncode
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "large":
            compare_costs(options.rekey.resolve(), Path(folder), options.orders, each=20)
        if options.only != "cost":
            measure_large_file(options.rekey.resolve(), Path(folder), options.rows, options.beside)
    return 0


if __name__ == "__main__":
    sys.exit(main())
