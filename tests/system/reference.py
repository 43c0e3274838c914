"""Seeded ticks, and the bars that they should make, worked out the slow and obvious way."""

from decimal import Decimal
from itertools import groupby

COLUMNS = "symbol, interval, start_s, open, high, low, close, volume, count, first_ns, last_ns"
LENGTHS_S = {"1d": 86400, "1h": 3600, "1m": 60}
HEADER = "time,symbol,price,size\n"


def random_ticks(rng, count, span_s=200_000):
    """Out of order and with many equal times: (milliseconds, symbol, price, size)."""
    times = [1736121600_000 + rng.randrange(span_s * 1000) for _ in range(count // 3 + 1)]
    return [
        (
            rng.choice(times),
            rng.choice(["A", "BB", "A-LONG-NAME-OF-AN-OPTION"]),
            Decimal(rng.randrange(-500, 10**6)) / 100,
            Decimal(rng.randrange(10 ** rng.choice([2, 9, 9, 9]))) / 10 ** rng.randrange(6, 10),
        )
        for _ in range(count)
    ]


def as_csv(ticks):
    """Small sizes come out with an exponent, which sends those lines to the general reader."""
    return "".join(",".join(map(str, tick)) + "\n" for tick in ticks)


def bars_of(ticks, offset_s=0, lengths_s=LENGTHS_S):
    """`offset_s` is that of the market's zone."""
    bars = []
    ordered = sorted(ticks, key=lambda tick: (tick[1], tick[0]))
    for name, length in lengths_s.items():
        for (symbol, slot), group in groupby(
            ordered, lambda t, n=length: (t[1], (t[0] // 1000 + offset_s) // n)
        ):
            times, _, prices, sizes = zip(*group, strict=True)
            values = prices[0], max(prices), min(prices), prices[-1], sum(sizes)
            ends = times[0] * 10**6, times[-1] * 10**6
            start_s = slot * length - offset_s
            bars.append((symbol, name, start_s, *map(float, values), len(times), *ends))
    return sorted(bars)
