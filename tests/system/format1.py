"""The inputs of tests/data/format-1.sqlite. Run with candled 0.1.0, this makes that file."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path

from harness import ROOT, Candled

PATH = ROOT / "tests/data/format-1.sqlite"
T = 1736121600  # Monday, 2025-01-06
DAY_S = 86400
HEADER = "time,symbol,price,size\n"
CHICAGO = ["--zone=America/Chicago", "--hours=17:00-16:00", "--weekdays=mon-fri"]


def ticks(symbol, numbers, day=0):
    """Three a minute."""
    return "".join(f"{T + day * DAY_S + 20 * n},{symbol},{n + 1},0.5\n" for n in numbers)


def archive(numbers):
    """Binance's trades."""
    return "".join(f"{n},{n + 1},0.5,1,{T + 20 * n}000,true,true\n" for n in numbers)


def events(symbol, numbers, kind="trade", day=0):
    """Binance's stream."""
    common = {"e": kind, "s": symbol, "q": "0.5", "m": True}
    return "".join(
        json.dumps({**common, kind[0]: n, "p": str(n + 1), "T": (T + day * DAY_S + 20 * n) * 1000})
        + "\n"
        for n in numbers
    )


FILES = {
    "known.csv": (HEADER + ticks("KNOWN", range(9)), []),
    "grown.csv": (HEADER + ticks("GROWN", range(9)), []),
    "deleted.csv": (HEADER + ticks("CUT", range(3)) + ticks("CUT", range(3), day=1), []),
    "chicago.csv": (HEADER + ticks("ES", [0, 3959, 4140]), CHICAGO),
    "IDS-trades-2025-01.csv": (archive([0, 1, 2, 5]), ["--preset=binance-trades", "--dedup"]),
    "NOIDS-trades-2025-01.csv": (archive(range(1, 10)), ["--preset=binance-trades"]),
}
STREAMS = {
    "preset": ("#candled stream=preset preset=binance-stream\n", events("LIVE", range(4))),
    "plain": ("#candled stream=plain\n", "size,price,symbol,time\n" + f"0.5,1,PLAIN,{T}\n"),
}


def make(candled):
    candled.ingest(HEADER + ticks("GROWN", range(5)), name="grown.csv")
    for name, (text, options) in FILES.items():
        candled.ingest(text, *options, name=name)
    candled.run("delete", "CUT", "--from=2025-01-07")
    daemon = candled.serve()
    for hello, text in STREAMS.values():
        assert "done accepted=" in daemon.send(hello + text)
    daemon.kill()  # So that its newest bars stay in store_live.
    with contextlib.closing(sqlite3.connect(candled.folder / "candled.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        assert connection.execute("SELECT * FROM store_live").fetchall()
    shutil.copyfile(candled.folder / "candled.db", PATH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Candled(Path(folder))) as own:
        make(own)
