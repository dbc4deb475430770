#!/usr/bin/env python3
"""Times rekey on dynalite beside the AWS SDK for JavaScript, and on a stub that answers over TLS
after 10 ms. Prints Markdown tables of medians."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import bare_client

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SDK_VERSION = "3.1189.0"
SDK_FOLDER = ROOT / f"build/peers/aws-sdk-{SDK_VERSION}"
WINDOW_ALLOWS = 6400  # requests a second: 64 in flight, of 10 ms each


class Timing(NamedTuple):
    seconds: float
    cpu: float


def timed(command: list[str], folder: Path) -> tuple[Timing, bytes]:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timing(seconds, cpu), output


def median(timings: list[Timing]) -> Timing:
    return Timing(*(statistics.median(values) for values in zip(*timings)))


def install() -> None:
    library = str(ROOT / "scripts/lib/servers.sh")
    subprocess.run(["bash", "-c", '. "$1" && install_dynalite', "-", library], check=True)
    if not (SDK_FOLDER / "node_modules/@aws-sdk/client-dynamodb").exists():
        options = "--no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error"
        package = f"@aws-sdk/client-dynamodb@{SDK_VERSION}"
        command = ["npm", "install", "--prefix", str(SDK_FOLDER), *options.split(), package]
        subprocess.run(command, stdout=sys.stderr, check=True)


class Bench:
    def __init__(self, rekey: str, folder: Path, ids: int) -> None:
        self.rekey, self.folder = rekey, folder
        self.ids = folder / "ids.csv"
        self.ids.write_text("order_id\n" + "".join(f"{n + 1}\n" for n in range(ids)))

    def create(self, table: str) -> None:
        command = [self.rekey, "init", "--store", f"dynamodb://{table}"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def map_ids(self, tool: str, table: str) -> tuple[Timing, bytes]:
        if tool == "rekey":
            options = f"--store dynamodb://{table} --id order=order_id -o - --quiet"
            return timed([self.rekey, "translate", "ids.csv", *options.split()], self.folder)
        peer = [str(HERE / "peer_sdk.mjs"), tool, os.environ["AWS_ENDPOINT_URL"], table]
        return timed(["node", "--no-warnings", *peer, str(self.ids)], SDK_FOLDER)

    def read_ids_barely(self, table: str) -> float:
        """The seconds that dynalite itself needs for the fewest reads that can answer."""
        keys = [{"old_id": {"S": id}} for id in self.ids.read_text().split()[1:]]
        batches = ({table: {"Keys": keys[at:][:100]}} for at in range(0, len(keys), 100))
        requests = [
            bare_client.request("BatchGetItem", json.dumps({"RequestItems": batch}))
            for batch in batches
        ]
        port = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
        return bare_client.time_requests(port, requests)

    def against_sdk(self, runs: int) -> None:
        tools = ("rekey", "plain", "tuned")
        new: dict[str, list[Timing]] = {tool: [] for tool in tools}
        known: dict[str, list[Timing]] = {tool: [] for tool in ("rekey", "tuned")}
        bare = []
        for run in range(runs):
            outputs = {}
            for tool in tools:
                self.create(f"{tool}{run}")
                timing, outputs[tool] = self.map_ids(tool, f"{tool}{run}")
                new[tool].append(timing)
            # Both read the table that the SDK filled, and must find what it wrote.
            for tool in known:
                timing, output = self.map_ids(tool, f"tuned{run}")
                if output != outputs["tuned"]:
                    sys.exit(f"{tool} disagrees with the table")
                known[tool].append(timing)
            bare.append(self.read_ids_barely(f"tuned{run}"))

        print("| dynalite | rekey | its CPU | faster SDK script | its CPU | speed | CPU share |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name, timings in ("new IDs", new), ("known IDs", known):
            ours = median(timings.pop("rekey"))
            peer = min(map(median, timings.values()))
            times = " | ".join(f"{seconds:.2f} s" for seconds in (*ours, *peer))
            ratios = f"{peer.seconds / ours.seconds:.1f}x | {ours.cpu / peer.cpu:.0%}"
            print(f"| {name} | {times} | {ratios} |")
        seconds = statistics.median(bare)
        print(
            f"\nA bare client reads the known IDs in {seconds:.2f} s, "
            f"so none can pass {peer.seconds / seconds:.1f}x."
        )

    def on_stub(self, runs: int) -> None:
        certify = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stub "
            "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
        )
        subprocess.run(certify.split(), cwd=self.folder, check=True, capture_output=True)
        command = ["node", str(HERE / "stub_server.mjs"), "key.pem", "ca.pem"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as stub:
            try:
                assert stub.stdout
                os.environ["AWS_ENDPOINT_URL"] = f"https://127.0.0.1:{int(stub.stdout.readline())}"
                os.environ["AWS_CA_BUNDLE"] = str(self.folder / "ca.pem")
                self.create("stub")
                timing = median([self.map_ids("rekey", "stub")[0] for _ in range(runs)])
            finally:
                stub.kill()
        usage = json.loads((self.folder / "rekey-work/stdout.report.json").read_text())["dynamodb"]
        rate = usage["requests"] / timing.seconds
        print("\n| TLS stub | requests a second | of the window's | CPU a request |")
        print("|---|--:|--:|--:|")
        print(
            f"| 10 ms, 64 in flight | {rate:,.0f} | {rate / WINDOW_ALLOWS:.0%} "
            f"| {timing.cpu / usage['requests'] * 1e6:.0f} µs |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rekey", type=Path, help="the program to time")
    parser.add_argument("--ids", type=int, default=20_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--only", choices=["dynalite", "stub"])
    parser.add_argument("--server-is-up", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.server_is_up:
        install()
        serve = [sys.executable, str(ROOT / "tests/support/servers.py"), "dynalite"]
        return subprocess.run([*serve, sys.executable, *sys.argv, "--server-is-up"]).returncode
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(options.rekey.resolve()), Path(folder), options.ids)
        if options.only != "stub":
            bench.against_sdk(options.runs)
        if options.only != "dynalite":
            bench.on_stub(options.runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
