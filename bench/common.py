"""What the benchmarks share: inputs, timed processes, a daemon, and the table they print."""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CANDLED_BUILD", HERE.parent / "build")).resolve()
WORK = Path(os.environ.get("CANDLED_BENCH_DIR", HERE / ".work")).resolve()
RUNS = int(os.environ.get("CANDLED_BENCH_RUNS", "5"))
ROWS = os.environ.get("CANDLED_BENCH_ROWS", "").lower().split(",")
CANDLED = str(BUILD / "candled")

Word = str | int | Path


@dataclass
class Run:
    seconds: float
    peak_mb: float
    output: str

    @property
    def report(self) -> Any:
        """Of an `ingest --output json`."""
        return json.loads(self.output)


def timed(*command: Word) -> Run:
    """GNU time gives the peak, since a child of Python would start with Python's own."""
    peak = WORK / "peak"
    wrapper = ["/usr/bin/time", "-f%M", f"-o{peak}"] if Path("/usr/bin/time").exists() else []
    started = time.perf_counter()
    output = subprocess.check_output([*wrapper, *map(str, command)], text=True)
    seconds = time.perf_counter() - started
    return Run(seconds, int(peak.read_text()) * 1024 / 1e6 if wrapper else float("nan"), output)


def median(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def is_chosen(name: str) -> bool:
    """Whether the row's name holds one of the words in CANDLED_BENCH_ROWS."""
    return any(word in name.lower() for word in ROWS)


def cached(path: Path) -> Path:
    """Reads the file, so that it is in the page cache."""
    timed("dd", f"if={path}", "of=/dev/null", "bs=4M", "status=none")
    return path


def generated(name: str, ticks: int, *options: Word) -> Path:
    """An input, made once."""
    path = WORK / name
    if not path.exists():
        part = path.with_suffix(".part")
        timed(CANDLED, "generate", "--ticks", ticks, "--symbols", 100, *options, "--out", part)
        part.rename(path)
        os.sync()
    return cached(path)


def tape(millions: int = 20) -> Path:
    return generated(f"tape-{millions}.csv", millions * 1_000_000)


def fresh_db(name: str = "bars.db") -> Path:
    for old in WORK.glob(f"{name}*"):
        old.unlink()
    return WORK / name


def ingest(source: Path, *options: Word, db: Path | None = None) -> Run:
    return timed(CANDLED, "ingest", "--db", db or fresh_db(), "--output=json", *options, source)


def read_only(db: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True))


@contextlib.contextmanager
def background(*command: Word, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def served(db: Path, *options: Word) -> Iterator[tuple[str, int]]:
    """Gives the daemon's address and process id."""
    command = [CANDLED, "serve", "--db", db, "--listen", "127.0.0.1:0", *options]
    with background(*command, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        said = ""
        while "ready:" not in said:
            said += process.stderr.readline() or sys.exit(said)
        yield re.findall(r"listening on (\S+)", said)[0], process.pid


@contextlib.contextmanager
def daemon(db: Path, *options: Word) -> Iterator[str]:
    with served(db, *options) as (address, _):
        yield address


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
