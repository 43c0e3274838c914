"""Other shapes of input beside the peers, and what some options cost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import RUNS, Word, generated, heading, ingest, is_chosen, median, row, tape
from files import DEFAULT_INTERVALS, PEERS, Case, compare, install_peers


def made(name: str, *options: Word) -> Callable[[], Path]:
    return partial(generated, name, 20_000_000, *options)


CASES = [
    Case("ISO 8601 times and CRLF", made("iso.csv", "--style=iso", "--crlf"), shape="iso"),
    Case("10,000 symbols", made("many.csv", "--symbols", 10000)),
    Case("shuffled in time", made("tape-20-shuffled.csv", "--shuffle"), shape="shuffled"),
    Case("OHLC records", made("ohlc.csv", "--style=ohlc"), shape="ohlc"),
]


def cost_of(name: str, make: Callable[[], Path], intervals: str, *options: Word) -> None:
    """The two take turns, so that a drift of the machine falls on both."""
    if not is_chosen(name):
        return
    source = make()
    plain = ["--backend=cpu", "--intervals", intervals]
    pairs = [(ingest(source, *plain), ingest(source, *plain, *options)) for _ in range(3 * RUNS)]
    before, after = (median(runs).seconds for runs in zip(*pairs, strict=True))
    row(f"{name}, {intervals}", f"{before:.3f}", f"{after:.3f}", f"{after / before - 1:+.0%}")


def run() -> None:
    install_peers()
    heading("Shapes of input", "20 M ticks to daily bars", "candled", *PEERS, "Ratio")
    for case in CASES:
        if is_chosen(case.name):
            row(case.name, *compare(case))

    heading("What options cost", "Tape", "Without, s", "With, s", "Cost")
    cme = ["--zone", "America/Chicago", "--hours", "17:00-16:00"]
    for intervals in ("1d", DEFAULT_INTERVALS):
        cost_of("CME sessions", tape, intervals, *cme)
    for intervals in ("1d", DEFAULT_INTERVALS):
        cost_of(
            "--dedup of dense ids", made("exchange.csv", "--style=exchange"), intervals, "--dedup"
        )
