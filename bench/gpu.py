"""The CUDA backend beside the CPU's and `auto`. It needs a GPU, and 25 GB of memory for inputs."""

import hashlib
import json
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import (
    BUILD,
    CANDLED,
    RUNS,
    Word,
    daemon,
    fresh_db,
    generated,
    heading,
    ingest,
    is_chosen,
    read_only,
    row,
    tape,
    timed,
)

DAILY = ("--intervals", "1d")
BACKENDS = ("cuda", "cpu", "auto")
# All but the sums of doubles, whose last digits depend on the order of addition.
EXACT = "symbol, interval, start_s, open, high, low, close, volume, buy_volume, count, last_ns"


@dataclass
class Work:
    name: str
    source: Path
    options: tuple[Word, ...] = DAILY


def digest_of_bars(db: Path) -> str:
    digest = hashlib.sha256()
    with read_only(db) as connection:
        rows = connection.execute(f"SELECT {EXACT} FROM bars ORDER BY 1, 2, 3")
        while some := rows.fetchmany(10_000):
            digest.update(repr(some).encode())
    return digest.hexdigest()


def run_once(work: Work, backend: str, db: Path) -> float:
    """Seconds for an `ingest` into a new database. The daemon first reads a small tape, so that it
    has its buffers, as one that has been running does."""
    with daemon(db, "--backend", backend):
        ingest(tape(), *DAILY, "--prefix", "WARM:", db=db)
        run = ingest(work.source, *work.options, db=db)
    if run.report["fallbacks"] != 0 or run.report["handed_back"] != 0:
        sys.exit(f"{work.name}: {backend} did not scan all of it")
    return run.seconds


def compare(work: Work) -> dict[str, float]:
    seconds = {}
    digests = set()
    for backend in BACKENDS:
        seconds[backend] = statistics.median(
            run_once(work, backend, db := fresh_db()) for _ in range(RUNS)
        )
        digests.add(digest_of_bars(db))
    if len(digests) != 1:
        sys.exit(f"{work.name}: the backends give different bars")
    return seconds


def compare_with_bare_loop(source: Path, threads: int, seconds: float) -> None:
    passes = timed(BUILD / "bench/transfer", source, threads, RUNS + 1).output
    bare = statistics.median(map(float, passes.split()[1:]))
    print(
        f"\nA bare loop brings the tape to the device in {bare:.2f} s, "
        f"{source.stat().st_size / 1e9 / bare:.1f} GB/s. "
        f"The first row reaches {bare / seconds:.0%} of that."
    )


def run() -> None:
    devices = json.loads(timed(CANDLED, "devices", "--backend=cuda", "--output=json").output)
    with ThreadPoolExecutor() as pool:
        large, exchange, wide, lines = (
            future.result()
            for future in [
                pool.submit(tape, 200),
                pool.submit(generated, "exchange-100.csv", 100_000_000, "--style", "exchange"),
                pool.submit(generated, "wide-100.csv", 100_000_000, "--symbols", 10_000),
                pool.submit(generated, "lines-40.json", 40_000_000, "--style", "json"),
            ]
        )
    works = [
        Work("200 M tape to `1d`", large),
        Work("The same, default intervals", large, ()),
        Work("100 M exchange rows with deduplication, to `1d`", exchange, (*DAILY, "--dedup")),
        Work("100 M ticks of 10,000 symbols to `1d`", wide),
        Work("40 M JSON lines to `1d`", lines),
    ]

    title = f"{devices['cuda'][0]['name']}: seconds through a daemon with default settings"
    heading(title, "Work", *BACKENDS, "cpu / cuda", "auto / best", "cuda GB/s")
    results = {}
    for work in filter(lambda work: is_chosen(work.name), works):
        seconds = results[work.name] = compare(work)
        row(
            work.name,
            *(f"{seconds[backend]:.2f}" for backend in BACKENDS),
            f"{seconds['cpu'] / seconds['cuda']:.1f}x",
            f"{seconds['auto'] / min(seconds['cuda'], seconds['cpu']):.2f}",
            f"{work.source.stat().st_size / 1e9 / seconds['cuda']:.1f}",
        )

    if works[0].name in results:
        compare_with_bare_loop(large, devices["cpu"]["threads"], results[works[0].name]["cuda"])
