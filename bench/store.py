"""How memory and time grow with the input, and how fast a large database answers."""

import statistics
import time
from pathlib import Path

from common import RUNS, Word, fresh_db, generated, heading, ingest, median, read_only, row

LAST_MINUTES = (
    "SELECT * FROM bars WHERE symbol = 'IEHM' AND interval = '1m' ORDER BY start_s DESC LIMIT 500"
)
ONE_DAY = "SELECT * FROM daily WHERE day = '2025-01-20'"


def growth(millions: int, intervals: str) -> None:
    """A longer tape has more days, and so more bars."""
    source = generated(f"days-{millions}.csv", millions * 1_000_000, "--days", millions // 4)
    options = ["--backend=cpu", "--intervals", intervals]
    run = median([ingest(source, *options) for _ in range(min(RUNS, 3))])
    per_tick_ns = run.seconds / millions * 1000
    row(
        f"{millions} M", intervals, f"{run.seconds:.2f}", f"{per_tick_ns:.0f}", f"{run.peak_mb:.0f}"
    )


def query_ms(db: Path, sql: str) -> tuple[float, int]:
    """On a new connection, so that SQLite's own cache is cold."""
    started = time.perf_counter()
    with read_only(db) as connection:
        rows = connection.execute(sql).fetchall()
    return (time.perf_counter() - started) * 1000, len(rows)


def query(name: str, db: Path, sql: str) -> None:
    with read_only(db) as connection:
        [(bars,)] = connection.execute("SELECT count(*) FROM bars")
    times_ms, counts = zip(*(query_ms(db, sql) for _ in range(9 * RUNS)), strict=True)
    row(name, f"{bars / 1e6:.1f} M", counts[0], f"{statistics.median(times_ms):.1f}")


def filled(name: str, intervals: str, *options: Word) -> Path:
    db = fresh_db("queried.db")
    source = generated(f"{name}.csv", 20_000_000, "--symbols", 1000, *options)
    ingest(source, "--backend=cpu", "--intervals", intervals, db=db)
    return db


def run() -> None:
    heading("Growth", "Ticks", "Intervals", "Seconds", "ns a tick", "Peak MB")
    for intervals in ("1d", "1m,1h,1d"):
        growth(20, intervals)
        growth(200, intervals)

    heading("Queries on 1,000 symbols", "Query", "Stored bars", "Rows", "ms")
    db = filled("large", "1m,1h,1d", "--days", 17)
    query("the last 500 minute bars of one symbol", db, LAST_MINUTES)
    query("one day of all symbols, of 17 days", db, ONE_DAY)
    db = filled("years", "1d", "--days", 2500, "--start", "2019-01-01")
    query("one day of all symbols, of 2,500 days", db, ONE_DAY)
