"""The CUDA backend beside the CPU's. It needs a GPU, and 20 GB of memory for its inputs."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import (
    BUILD,
    CANDLED,
    RUNS,
    Run,
    Word,
    daemon,
    fresh_db,
    generated,
    heading,
    ingest,
    median,
    read_only,
    row,
    tape,
    timed,
)

DAILY = ["--intervals", "1d"]
RECORDS = ["--format", "f64", "--symbol", "X", "--time-unit", "s"]
NEW_YORK = ["--zone", "America/New_York", "--hours", "17:00-16:00"]


def checked(run: Run) -> Run:
    if run.report["fallbacks"] != 0:
        sys.exit("a batch fell back to the CPU")
    return run


def warm(source: Path, backend: str, threads: int, *options: Word) -> tuple[Run, list[object]]:
    """A whole `ingest` command through a daemon that has started CUDA and filled its pool."""
    db = fresh_db()
    with daemon(db, "--backend", backend, "--threads", threads, *DAILY):
        runs = [checked(ingest(source, "--add", *DAILY, *options, db=db)) for _ in range(RUNS + 1)]
    with read_only(db) as connection:
        columns = "symbol, start_s, open, high, low, close, volume, buy_volume, count, last_ns"
        bars = connection.execute(f"SELECT {columns} FROM daily ORDER BY 1, 2").fetchall()
    return median(runs[1:]), bars


def compare(name: str, source: Path, threads: int, *options: Word) -> None:
    gpu, gpu_bars = warm(source, "cuda", threads, *options)
    cpu, cpu_bars = warm(source, "cpu", threads, *options)
    if gpu_bars != cpu_bars:
        sys.exit(f"{name}: the backends give different bars")
    gigabytes = source.stat().st_size / 1e9
    row(
        name,
        threads,
        f"{gigabytes / gpu.seconds:.1f}",
        f"{gpu.report['lines'] / gpu.seconds / 1e6:.0f}",
        f"{gigabytes / cpu.seconds:.1f}",
        f"{cpu.seconds / gpu.seconds:.1f}x",
        f"{gpu.report['handed_back'] / gpu.report['lines']:.0%}",
    )


def cold(source: Path, threads: int) -> None:
    runs = [
        median([checked(ingest(source, *DAILY, *options)) for _ in range(min(RUNS, 3))])
        for backend in ("cpu", "cuda", "auto")
        for options in [["--backend", backend, "--threads", str(threads)]]
    ]
    seconds = (f"{run.seconds:.2f}" for run in runs)
    row(f"{source.stat().st_size / 1e9:.1f}", threads, *seconds, runs[-1].report["backend"])


def run() -> None:
    devices = json.loads(timed(CANDLED, "devices", "--backend=cuda", "--output=json").output)
    cores = devices["cpu"]["threads"]
    with ThreadPoolExecutor(6) as pool:
        small, large = pool.map(tape, [20, 200])
        iso, exchange, records = pool.map(
            lambda style: generated(f"{style}-100", 100_000_000, "--style", style),
            ["iso", "exchange", "f64"],
        )

    title = f"{devices['cuda'][0]['name']}: page cache to daily bars, CUDA already started"
    heading(title, "Input", "Threads", "GB/s", "M ticks/s", "CPU GB/s", "Ratio", "Handed back")
    for threads in (cores, 2):
        compare("tape, 200 M", large, threads)
        compare("ISO times, 100 M", iso, threads)
        compare("exchange file, 100 M", exchange, threads)
        compare("f64 records, 100 M", records, threads, *RECORDS)
    compare("tape, 200 M, New York sessions", large, cores, *NEW_YORK)

    heading("Cold: seconds for the process", "Tape, GB", "Threads", "cpu", "cuda", "auto", "Chosen")
    for threads in (cores, 2):
        cold(small, threads)
        cold(large, threads)

    print(flush=True)
    print(timed(BUILD / "bench/aggregate").output)
