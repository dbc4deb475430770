#!/usr/bin/env python3
"""Time archives beside DuckDB, or S3 beside the AWS CLI, by turns, and print medians.

The peers come from PATH. For S3, the AWS variables must point at a server on loopback.
"""

import argparse
import contextlib
import json
import os
import shutil
import socket
import socketserver
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from compare import PEERS, Timing, export, scenarios, timed

IDS = ["--id", "order=order_id", "--id", "customer=customer_id"]
DELAY_SECONDS = 0.03
CONNECTION_BYTES_A_SECOND = 20e6


def translate(rekey: str, source: object, output: object) -> list[str]:
    return [rekey, "translate", str(source), *IDS, "-o", str(output), "--store", "state/store"]


def race(args: argparse.Namespace, ways: dict[str, list[list[str]]]) -> dict[str, Timing]:
    """Each way is a series of commands, and starts on an empty store."""
    samples: dict[str, list[Timing]] = {name: [] for name in ways}
    for _ in range(args.runs):
        for name, commands in ways.items():
            shutil.rmtree("state", ignore_errors=True)
            timed([args.rekey, "init", "--store", "state/store"])
            seconds, cpu, heap = zip(*map(timed, commands))
            samples[name].append(Timing(sum(seconds), sum(cpu), max(heap)))
    return {
        name: Timing(*(round(statistics.median(values), 2) for values in zip(*timings)))
        for name, timings in samples.items()
    }


def show(scenario: str, timings: dict[str, Timing], **more: float) -> None:
    figures = {name: timing._asdict() for name, timing in timings.items()}
    ratios = {name: round(value, 2) for name, value in more.items()}
    print(json.dumps({"scenario": scenario, **figures, **ratios}), flush=True)


def archives(args: argparse.Namespace, plain: Path) -> None:
    for ending, packer in ("gz", "gzip"), ("zst", "zstd"):
        source, ours, theirs = (Path(f"{name}.csv.{ending}") for name in ("in", "rekey", "duckdb"))
        with source.open("wb") as file:
            subprocess.run([packer, "-c", plain], stdout=file, check=True)
        duckdb = [*PEERS["duckdb"], str(source), str(theirs), "state"]
        timings = race(args, {"duckdb": [duckdb], "rekey": [translate(args.rekey, source, ours)]})
        subprocess.run([packer, "-tq", ours], check=True)
        show(
            packer,
            timings,
            times_duckdb=timings["duckdb"].seconds / timings["rekey"].seconds,
            size_against_duckdb=ours.stat().st_size / theirs.stat().st_size,
        )


class SlowLink(socketserver.BaseRequestHandler):
    """Delays each request, and caps each connection in both directions."""

    upstream: tuple[str, int]

    def pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            paid_at = 0.0
            while block := source.recv(256 << 10):
                is_request = block.startswith((b"GET /", b"PUT /", b"POST /", b"DELETE /"))
                paid_at = max(paid_at, time.monotonic() - 0.005) + is_request * DELAY_SECONDS
                paid_at += len(block) / CONNECTION_BYTES_A_SECOND
                time.sleep(max(0, paid_at - time.monotonic()))
                sink.sendall(block)
            sink.shutdown(socket.SHUT_WR)

    def handle(self) -> None:
        with socket.create_connection(self.upstream) as server:
            replies = threading.Thread(target=self.pump, args=(server, self.request))
            replies.start()
            self.pump(self.request, server)
            replies.join()


def s3(args: argparse.Namespace, plain: Path) -> None:
    def copy(source: object, target: object) -> list[str]:
        return ["aws", "s3", "cp", "--quiet", str(source), str(target)]

    source, output = "s3://bench/in.csv", "s3://bench/out.csv"
    timed(["aws", "s3", "mb", "s3://bench"])
    timed(copy(plain, source))
    direct = translate(args.rekey, source, output)
    download, upload = copy(source, "in.csv"), copy("out.csv", output)
    staged = [download, translate(args.rekey, "in.csv", "out.csv"), upload]
    timings = race(args, {"staged": staged, "copy": [download, upload], "rekey": [direct]})
    timed([args.rekey, "verify", source, output, *IDS, "--store", "state/store"])
    show(
        "s3",
        timings,
        times_staged=timings["staged"].seconds / timings["rekey"].seconds,
        against_copy=timings["rekey"].seconds / timings["copy"].seconds,
    )

    SlowLink.upstream = "127.0.0.1", urlsplit(os.environ["AWS_ENDPOINT_URL"]).port or 80
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowLink) as link:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{link.server_address[1]}"
        args.runs = 1
        widths = "1", "2", "4", "8", "64"
        show("slow link", race(args, {n: [[*direct, "--concurrency", n]] for n in widths}))
        link.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rekey", help="the program, built for release")
    parser.add_argument("part", choices=["archives", "s3"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "rekey-bench"))
    args = parser.parse_args()
    args.rekey = os.path.abspath(args.rekey)
    args.work.mkdir(exist_ok=True)
    plain = export(args.work.absolute(), scenarios(args.rows, args.seed)["backfill"].timed)
    with tempfile.TemporaryDirectory(dir=args.work) as scratch, contextlib.chdir(scratch):
        (archives if args.part == "archives" else s3)(args, plain)


if __name__ == "__main__":
    main()
