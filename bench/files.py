"""Files to bars, beside Polars, DuckDB and chDB, whose bars must be the same as ours."""

import json
import math
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

from common import (
    HERE,
    RUNS,
    WORK,
    Run,
    Word,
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
from peers import COLUMNS

PEERS = ["Polars", "DuckDB", "chDB"]
PACKAGES = ["polars", "duckdb", "chdb", "pyarrow", "adbc-driver-sqlite"]
PYTHON = WORK / "venv/bin/python"
TICKS = 20_000_000


def install_peers() -> None:
    if not PYTHON.exists():
        venv.create(PYTHON.parents[1], with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--quiet", "--upgrade", *PACKAGES], check=True)
    versions = subprocess.check_output([*pip, "freeze"], text=True).split()
    print(", ".join(line for line in versions if line.split("==")[0] in PACKAGES[:3]))


def run_peer(peer: str, shape: str, source: Path, output: str) -> Run:
    run = timed(PYTHON, HERE / "peers.py", peer, shape, source, fresh_db(output))
    return Run(float(run.output), run.peak_mb, "")


def select(db: Path, source: str) -> list[Any]:
    with read_only(db) as connection:
        return connection.execute(f"SELECT {', '.join(COLUMNS)} FROM {source}").fetchall()


def same_bar(ours: Any, theirs: Any) -> bool:
    """Peers sum volumes as doubles, and one of them parses prices to within a bit."""
    return all(
        math.isclose(a, b, rel_tol=1e-9) if isinstance(a, float) else a == b
        for a, b in zip(ours, theirs, strict=True)
    )


def check(peer: str, output: str, intervals: list[str]) -> None:
    for interval in intervals:
        ours = sorted(select(WORK / "bars.db", f"bars WHERE interval = '{interval}'"))
        path = WORK / output
        in_sqlite = path.suffix == ".db"
        theirs = select(path, f'"{interval}"') if in_sqlite else json.loads(path.read_text())
        if len(ours) != len(theirs) or not all(map(same_bar, ours, sorted(theirs))):
            sys.exit(f"{peer} gives other {interval} bars than candled")


def compare(name: str, shape: str, source: Path, intervals: str = "1d") -> None:
    output = "peer.json" if intervals == "1d" else "peer.db"
    options = ["--backend=cpu", "--intervals", intervals]
    options += ["--symbol", "X"] if shape == "ohlc" else []
    runs: dict[str, list[Run]] = {who: [] for who in ["candled", *PEERS]}
    for turn in range(RUNS):
        runs["candled"].append(ingest(source, *options))
        for peer in PEERS:
            runs[peer].append(run_peer(peer, shape, source, output))
            if turn == 0:
                check(peer, output, intervals.split(","))
    ours, *theirs = medians = [median(own) for own in runs.values()]
    cells = (f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB" for run in medians)
    row(name, *cells, f"{min(run.seconds for run in theirs) / ours.seconds:.1f}x")


def cost_of(name: str, source: Path, intervals: str, *options: Word) -> None:
    """The two take turns, so that a drift of the machine falls on both."""
    plain = ["--backend=cpu", "--intervals", intervals]
    pairs = [(ingest(source, *plain), ingest(source, *plain, *options)) for _ in range(3 * RUNS)]
    before, after = (median(runs).seconds for runs in zip(*pairs, strict=True))
    row(name, f"{before:.3f}", f"{after:.3f}", f"{after / before - 1:+.0%}")


def run() -> None:
    install_peers()
    iso = generated("iso.csv", TICKS, "--style=iso", "--crlf")
    many = generated("many.csv", TICKS, "--symbols", 10000)
    title = f"Files, on {len(os.sched_getaffinity(0))} cores"
    heading(title, "20 M ticks to daily bars", "candled", *PEERS, "Ratio")
    compare("tape, 100 symbols", "tape", tape())
    compare("the same to 1m,1h,1d in SQLite", "tape", tape(), "1m,1h,1d")
    compare("ISO 8601 times and CRLF", "iso", iso)
    compare("10,000 symbols", "tape", many)
    compare("shuffled in time", "shuffled", generated("shuffled.csv", TICKS, "--shuffle"))
    compare("OHLC records", "ohlc", generated("ohlc.csv", TICKS, "--style=ohlc"))
    compare("JSON lines, 5 M", "json", generated("ticks.jsonl", TICKS // 4, "--style=json"))

    cme = ["--zone", "America/Chicago", "--hours", "17:00-16:00"]
    heading("What options cost", "Tape", "Without, s", "With, s", "Cost")
    cost_of("CME sessions, 1d", tape(), "1d", *cme)
    cost_of("CME sessions, 1m,1h,1d", tape(), "1m,1h,1d", *cme)
    exchange = generated("exchange.csv", TICKS, "--style=exchange")
    cost_of("--dedup of dense ids, 1d", exchange, "1d", "--dedup")
    cost_of("--dedup of dense ids, 1m,1h,1d", exchange, "1m,1h,1d", "--dedup")
