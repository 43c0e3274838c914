"""Kept ticks: their size beside Parquet, what keeping costs, and the commands that use them."""

import re
from pathlib import Path

from common import (
    CANDLED,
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
    served,
    tape,
    timed,
)
from files import DEFAULT_INTERVALS, PYTHON, install_peers
from live import send

TAPE_TICKS = 20_000_000
WRITE_PARQUET = """
import sys, polars
ticks = polars.read_csv(sys.argv[1])
ticks.write_parquet(sys.argv[2], compression="zstd")
ticks.sort("symbol", "time").write_parquet(sys.argv[3], compression="zstd")
"""


def send_tape(*options: Word) -> tuple[Run, int]:
    """Also gives the size of the database."""
    source, db = tape(), fresh_db()
    with served(db, "--backend=cpu", *options) as (address, pid):
        seconds = send(source, address)
        peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return Run(seconds, int(peak_kib) * 1024 / 1e6, ""), db.stat().st_size


def sizes() -> None:
    heading("The tape's size", "Form", "Bytes a tick")
    kept = send_tape("--intervals=1d")[1] - send_tape("--intervals=1d", "--tick-days=0")[1]
    row("kept by the daemon", f"{kept / TAPE_TICKS:.1f}")
    files = {"as it is": WORK / "tape.parquet", "sorted by symbol": WORK / "sorted.parquet"}
    timed(PYTHON, "-c", WRITE_PARQUET, tape(), *files.values())
    for name, path in files.items():
        row(f"zstd Parquet by Polars, {name}", f"{path.stat().st_size / TAPE_TICKS:.1f}")
        path.unlink()


def rates() -> None:
    heading("One TCP connection, M ticks/s", "Tape", "Keeping", "Not keeping", "Ratio")
    for intervals in ("1d", DEFAULT_INTERVALS):
        options = ["--intervals", intervals]
        pairs = [
            (send_tape(*options)[0], send_tape(*options, "--tick-days=0")[0]) for _ in range(RUNS)
        ]
        keeping, plain = (median(runs) for runs in zip(*pairs, strict=True))
        cells = (
            f"{TAPE_TICKS / run.seconds / 1e6:.1f}, {run.peak_mb:.0f} MB"
            for run in (keeping, plain)
        )
        row(f"to {intervals}", *cells, f"{plain.seconds / keeping.seconds:.2f}x")


def show(name: str, runs: list[Run]) -> None:
    row(name, f"{median(runs).seconds:.2f}", f"{median(runs).peak_mb:.0f}")


def kept_symbol(source: Path, *options: Word) -> tuple[Path, str]:
    db = fresh_db("kept.db")
    ingest(source, "--backend=cpu", "--keep-ticks", *options, db=db)
    with read_only(db) as connection:
        [(symbol,)] = connection.execute("SELECT symbol FROM daily LIMIT 1")
    return db, symbol


def cancels() -> None:
    day = generated("one-day.csv", 5_000_000, "--symbols", 1, "--days", 1, "--style=exchange")
    for intervals in ("1d", DEFAULT_INTERVALS):
        db, symbol = kept_symbol(day, "--dedup", "--intervals", intervals)
        runs = []
        for turn in range(RUNS):
            trade: list[Word] = ["--db", db, symbol, "--id", 2_500_000 + turn]
            timed(CANDLED, "correct", *trade, "--price=0.01")  # Its bars must be folded again.
            runs.append(timed(CANDLED, "cancel", *trade))
        show(f"`cancel` of the low in a day of 5 M ticks, with {intervals}", runs)


def whole_symbol() -> None:
    source = generated("one-symbol.csv", TAPE_TICKS, "--symbols", 1)
    db, symbol = kept_symbol(source)
    show("`ingest`", [ingest(source, "--backend=cpu") for _ in range(RUNS)])
    show(
        "`ingest --keep-ticks`",
        [ingest(source, "--backend=cpu", "--keep-ticks") for _ in range(RUNS)],
    )
    commands = {
        "`rebuild`": ["rebuild"],
        "`bars --interval volume:10000`": ["bars", "--interval=volume:10000", "--output=csv"],
        "`ticks --output csv`": ["ticks", "--output=csv"],
    }
    for name, command in commands.items():
        quiet = ["sh", "-c", 'exec "$@" >/dev/null', "sh", CANDLED, *command]
        show(name, [timed(*quiet, "--db", db, symbol) for _ in range(RUNS)])


def run() -> None:
    install_peers()
    sizes()
    rates()
    heading("Commands, on 20 M ticks of one symbol", "Command", "Seconds", "Peak MB")
    whole_symbol()
    cancels()
