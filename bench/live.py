"""A daemon fed over the loopback: its rate, how soon a tick shows, and what a commit writes."""

import os
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from common import (
    CANDLED,
    RUNS,
    WORK,
    Word,
    background,
    daemon,
    fresh_db,
    generated,
    heading,
    ingest,
    read_only,
    row,
    tape,
)

RATE = 100_000
LATENCY_S = 70
WAL_S = int(os.environ.get("CANDLED_BENCH_WAL_S", "300"))
POLL_S = 0.001
LINE_TICKS = 5_000_000


def send(source: Path, address: str) -> float:
    """Seconds until the server has answered and closed."""
    host, port = address.rsplit(":", 1)
    started = time.perf_counter()
    with socket.create_connection((host, int(port))) as client, source.open("rb") as file:
        client.sendfile(file)
        client.shutdown(socket.SHUT_WR)
        reply = client.makefile().read()
    if reply and not reply.startswith("done "):
        sys.exit(reply)
    return time.perf_counter() - started


def send_to_candled(source: Path, *options: Word) -> float:
    with daemon(fresh_db(), "--backend=cpu", *options) as address:
        return send(source, address)


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def rows_taken(http: str) -> int:
    """-1 until VictoriaMetrics answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        metrics = opener.open(f"http://{http}/metrics").read().decode().splitlines()
    except urllib.error.URLError:
        return -1
    return sum(int(line.split()[1]) for line in metrics if 'inserted_total{type="influx' in line)


def send_to_victoria(source: Path) -> float:
    """It closes once it has parsed all, without waiting for its disk."""
    http, influx = free_address(), free_address()
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        options = [f"-httpListenAddr={http}", f"-influxListenAddr={influx}", "-retentionPeriod=99y"]
        command = ["victoria-metrics", f"-storageDataPath={folder}", *options]
        with background(*command, stderr=subprocess.DEVNULL):
            wait_for(lambda: rows_taken(http) >= 0)
            seconds = send(source, influx)
            wait_for(lambda: rows_taken(http) == 2 * LINE_TICKS)
    return seconds


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting")
        time.sleep(0.05)


def compare(name: str, ticks: int, ours: Callable[[], float], other: Callable[[], float]) -> None:
    pairs = [(ours(), other()) for _ in range(RUNS)]
    own, theirs = (ticks / statistics.median(runs) / 1e6 for runs in zip(*pairs, strict=True))
    row(name, f"{own:.1f}", f"{theirs:.1f}", f"{own / theirs:.2f}x")


def beside_ingest(csv: Path, intervals: str) -> None:
    compare(
        f"tape to {intervals}, beside `ingest`",
        20_000_000,
        lambda: send_to_candled(csv, "--intervals", intervals),
        lambda: ingest(csv, "--backend=cpu", "--intervals", intervals).seconds,
    )


def rates() -> None:
    csv, lines = tape(), generated("ticks.lp", LINE_TICKS, "--style=line")
    heading("One TCP connection, M ticks/s", "Input, and beside what", "Rate", "Other", "Ratio")
    beside_ingest(csv, "1d")
    beside_ingest(csv, "1m,1h,1d")
    compare(
        "line protocol to 1d, beside VictoriaMetrics",
        LINE_TICKS,
        lambda: send_to_candled(lines, "--intervals=1d"),
        lambda: send_to_victoria(lines),
    )


def feed(address: str, symbols: int, seconds: int) -> AbstractContextManager[subprocess.Popen[str]]:
    options: list[Word] = ["--rate", RATE, "--ticks", RATE * seconds, "--symbols", symbols]
    return background(CANDLED, "generate", "--to", address, *options, stdout=subprocess.DEVNULL)


def latencies_ms() -> list[float]:
    """Ticks carry the time of their sending. Whenever a query shows a newer one, all that were
    sent since the last have become visible: one sample for each millisecond of those."""
    newest = (
        "SELECT max(last_ns) / 1000000 FROM daily WHERE symbol IN "
        "(SELECT name FROM store_symbols LIMIT 40)"
    )
    samples: list[float] = []
    db = fresh_db()
    with daemon(db) as address, feed(address, 1000, LATENCY_S) as sender, read_only(db) as reader:
        seen_ms = None
        while sender.poll() is None:
            [(newest_ms,)] = reader.execute(newest)
            now_ms = time.time() * 1000
            if seen_ms is not None:
                samples += [now_ms - sent_ms for sent_ms in range(seen_ms + 1, newest_ms + 1)]
            seen_ms = newest_ms
            time.sleep(POLL_S)
    return samples


def commit_sizes_mb() -> list[float]:
    """From the header of the log's index, which counts commits and frames."""
    sizes = []
    db = fresh_db()
    with daemon(db) as address, feed(address, 5000, WAL_S) as sender, open(f"{db}-shm") as index:
        commits_before = frames_before = 0
        while sender.poll() is None:
            commits, page_bytes, frames = struct.unpack("8xI2xHI", os.pread(index.fileno(), 20, 0))
            if commits == commits_before + 1:
                written = frames - frames_before if frames > frames_before else frames
                sizes.append(written * page_bytes / 1e6)
            if frames > 0:
                commits_before, frames_before = commits, frames
            time.sleep(POLL_S)
    return sizes


def spread(name: str, samples: list[float]) -> None:
    cuts = statistics.quantiles(samples, n=100)
    row(name, len(samples), *(f"{value:.1f}" for value in (cuts[49], cuts[98], max(samples))))


def run() -> None:
    rates()
    heading("100,000 ticks/s, default intervals", "Measure", "Samples", "Median", "p99", "Most")
    spread(f"sent to visible, ms (1,000 symbols, {LATENCY_S} s)", latencies_ms())
    spread(f"WAL for a commit, MB (5,000 symbols, {WAL_S} s)", commit_sizes_mb())
