"""The inputs that stand for users' work. Each is made once, and is then in the page cache."""

import bisect
import datetime
import gzip
import os
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

from common import CANDLED, WORK, Word, cached, generated

COINS = ["BTC", "ETH", "SOL", "XRP", "DOGE", "BNB", "ADA", "LINK", "LTC", "DOT"]
BUSIEST_COIN_TRADES = 5_120_000  # The Nth has 1/N of them, which makes 15 M in all.
FIRST_DAY, ZIP_DAYS = datetime.date(2025, 1, 6), 30
DAY_US = 86_400_000_000


@dataclass
class Market:
    name: str
    millions: int
    days: int
    options: list[Word]

    def file(self, times: int = 1, shuffled: bool = False) -> Path:
        """A longer file has more days, and so more bars."""
        millions = self.millions * times
        name = f"{self.name}-{millions}{'-shuffled' * shuffled}.csv"
        options = [*self.options, "--days", self.days * times, *["--shuffle"] * shuffled]
        return generated(name, millions * 1_000_000, *options)


TAPE = Market("tape", 20, 5, [])
MARKET_DAY = Market("market", 20, 1, ["--symbols", 8000, "--skew", "--minutes", 390])
SPARSE = Market("sparse", 4, 17, ["--symbols", 1000, "--skew"])


def json_lines() -> Path:
    return generated("ticks-8.jsonl", 8_000_000, "--style=json")


def gzipped_tape() -> Path:
    path = WORK / "tape-20.csv.gz"
    if not path.exists():
        part = path.with_suffix(".part")
        with TAPE.file().open("rb") as plain, gzip.open(part, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)
        part.rename(path)
        os.sync()
    return cached(path)


def binance_rows(seed: int, trades: int) -> list[bytes]:
    """As in Binance's spot archives: id, price, size, value, time and two flags."""
    options = f"--style=exchange --symbols=1 --days={ZIP_DAYS} --seed={seed} --ticks={trades}"
    text = subprocess.check_output([CANDLED, "generate", f"--start={FIRST_DAY}", *options.split()])
    rows = (line.split(b",") for line in text.splitlines()[1:])
    first_id = seed * 400_000_000
    return [b"%d,%b,%b,True\n" % (first_id + int(r[0]), b",".join(r[1:5]), r[6]) for r in rows]


def write_daily_zips(folder: Path, symbol: str, rows: list[bytes]) -> None:
    def day_of(row: bytes) -> int:
        return int(row.split(b",")[4]) // DAY_US

    ends = [bisect.bisect_left(rows, day_of(rows[0]) + n, key=day_of) for n in range(ZIP_DAYS + 1)]
    for n in range(ZIP_DAYS):
        name = f"{symbol}-trades-{FIRST_DAY + datetime.timedelta(n)}"
        with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"{name}.csv", b"".join(rows[ends[n] : ends[n + 1]]))


def binance_zips() -> Path:
    folder = WORK / "binance"
    if not folder.exists():
        part = folder.with_suffix(".part")
        part.mkdir(exist_ok=True)
        for rank, coin in enumerate(COINS, 1):
            write_daily_zips(part, f"{coin}USDT", binance_rows(rank, BUSIEST_COIN_TRADES // rank))
        part.rename(folder)
        os.sync()
    for path in folder.iterdir():
        cached(path)
    return folder
