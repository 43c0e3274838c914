"""Feeds, cancels, corrections, rebuilds, expiry and kill -9 in a seeded order always leave the bars
that the surviving trades make."""

import contextlib
import threading
import time
from collections import Counter
from decimal import Decimal
from itertools import groupby

import pytest
import reference
from harness import LONG, wait_until

HEADER = "time,symbol,price,size,id,type\n"
MONDAY_MS = 1736121600_000
DAY_MS = 86400_000
OFFSETS_S = {"UTC": 0, "Asia/Tokyo": 9 * 3600, "America/Phoenix": -7 * 3600}
BAR_TICKS = 7
SERVE = ["--dedup", f"--intervals=1m,1h,1d,tick:{BAR_TICKS}", "--cancel-where=type=cancel"]


class Run:
    """The daemon, beside what its database should hold. Trades are by id."""

    def __init__(self, candled, rng):
        self.candled, self.rng = candled, rng
        self.sent, self.surviving, self.kept = {}, {}, set()
        self.offset_s = 0
        self.lengths_s = dict(reference.LENGTHS_S)
        self.done = Counter()
        self.daemon = candled.serve(*SERVE)

    def restart(self, *options):
        self.daemon.kill()
        self.daemon = self.candled.serve(*SERVE, *options)

    def day_of(self, number):
        return (self.sent[number][0] + self.offset_s * 1000) // DAY_MS

    def partial_days(self):
        return {self.day_of(number) for number in self.surviving.keys() - self.kept}

    def lines(self, numbers, kind="trade"):
        return HEADER + reference.as_csv((*self.sent[n], n, kind) for n in numbers)

    def perhaps_kill_during(self, work):
        """The caller then does the work again, as a user would."""
        if self.rng.random() < 0.35:
            thread = threading.Thread(target=work)
            thread.start()
            time.sleep(self.rng.random() * 0.03)
            self.daemon.kill()
            thread.join()
            self.restart()
            self.done["kills"] += 1

    def send(self, text):
        def try_sending():
            with contextlib.suppress(OSError):
                self.daemon.send(text)

        self.perhaps_kill_during(try_sending)
        return self.daemon.send(text)

    def command(self, *args):
        self.perhaps_kill_during(lambda: self.candled.run(*args, status=None))
        return self.candled.run(*args, status=None)

    def read_kept(self):
        return {tick["id"]: (tick["price"], tick["size"]) for tick in self.candled.kept("A")}

    def feed(self):
        """New trades, many late or tied, among replays of any old ones."""
        rng = self.rng
        replayed = rng.sample(sorted(self.sent), min(len(self.sent), 30))
        new = rng.sample(sorted(set(range(1, 20_000)) - self.sent.keys()), rng.randrange(1, 80))
        for number in new:
            time_ms = MONDAY_MS + rng.randrange(300) * 863_000 + rng.randrange(3) * 10_000
            price, size = Decimal(rng.randrange(9000, 11000)) / 100, Decimal(rng.randrange(999)) / 8
            self.sent[number] = self.surviving[number] = (time_ms, "A", price, size)
        self.kept.update(new)
        numbers = rng.sample(new + replayed, len(new + replayed))
        assert " rejected=0 " in self.send(self.lines(numbers))

    def change(self, number, request, after):
        """It may be refused only on a day that is not all kept. `after` is None for a cancel."""
        must_work = self.day_of(number) not in self.partial_days()
        said = request()
        if number in self.kept and self.read_kept().get(number) == (after and after[2:]):
            self.surviving[number] = after
            self.done["corrections" if after else "cancels"] += 1
            if not after:
                del self.surviving[number]
                self.kept.remove(number)
        else:
            assert not must_work, said

    def cancel(self):
        number = self.rng.choice(sorted(self.surviving))
        if self.rng.random() < 0.5:
            self.change(number, lambda: self.command("cancel", "A", "--id", number).said, None)
        else:
            self.change(number, lambda: self.send(self.lines([number], "cancel")), None)

    def correct(self):
        number = self.rng.choice(sorted(self.surviving))
        price, size = Decimal(self.rng.randrange(1, 9999)) / 8, self.rng.randrange(200, 300)
        words = ["correct", "A", "--id", number, "--price", price, "--size", size]
        self.change(
            number, lambda: self.command(*words).said, (*self.sent[number][:2], price, size)
        )

    def rebuild(self):
        zone = self.rng.choice(sorted(OFFSETS_S))
        done = self.command("rebuild", "A", "--zone", zone, "--intervals=10s")
        if self.partial_days():
            assert (done.returncode, "are kept" in done.err) == (1, True), done.said
            return
        assert done.returncode == 0, done.said
        self.offset_s = OFFSETS_S[zone]
        self.lengths_s["10s"] = 10
        self.done["rebuilds"] += 1

    def expire(self):
        """Drops the oldest live ticks, or all."""
        self.daemon.stop()
        allowed_bytes = self.rng.randrange(1, 2000)
        self.restart(f"--tick-gib={allowed_bytes / 2**30:.12f}")
        wait_until(lambda: self.candled.status()["ticks"]["live"]["bytes"] <= allowed_bytes)
        self.daemon.stop()
        self.restart()
        kept = set(self.read_kept())
        assert kept <= self.kept
        self.done["expiries"] += kept < self.kept
        self.kept = kept

    def replace(self):
        """An archive of the trades as they were first sent."""
        name = self.candled.write(f"all-{len(self.sent)}.csv", self.lines(sorted(self.sent)))
        done = self.command("ingest", "--replace", "--keep-ticks", "--dedup", name)
        assert done.returncode == 0, done.said
        self.kept = set(self.surviving)

    def check(self):
        numbers = sorted(self.surviving, key=lambda number: (self.sent[number][0], number))
        trades = [self.surviving[number] for number in numbers]
        assert self.candled.bars(reference.COLUMNS) == reference.bars_of(
            trades, self.offset_s, self.lengths_s
        )
        assert list(self.read_kept().items()) == [
            (number, self.surviving[number][2:]) for number in numbers if number in self.kept
        ]
        self.check_activity_bars(numbers)

    def check_activity_bars(self, numbers):
        """Each stored one is right, and a day that is all kept has them all."""
        wanted, required = set(), set()
        for day, group in groupby(numbers, self.day_of):
            trades = [self.surviving[number] for number in group]
            for at in range(0, len(trades), BAR_TICKS):
                times, _, prices, sizes = zip(*trades[at : at + BAR_TICKS], strict=True)
                values = prices[0], max(prices), min(prices), prices[-1], sum(sizes)
                wanted.add(bar := (times[0] // 1000, at // BAR_TICKS + 1, *map(float, values)))
                required |= set() if day in self.partial_days() else {bar}
        query = "SELECT start_s, number, open, high, low, close, volume FROM activity_bars"
        wait_until(lambda: required <= set(self.candled.query(query)), "the activity bars")
        assert set(self.candled.query(query)) <= wanted


@pytest.mark.parametrize("number", range(30 if LONG else 1))
def test_the_bars_are_always_those_of_the_surviving_trades(candled, rng, number):
    run = Run(candled, rng)
    for _ in range(3):
        run.feed()
    steps = (
        [run.feed] * 10 + [run.cancel, run.correct, run.rebuild] * 6 + [run.expire, run.replace] * 2
    )
    for step in [run.cancel, run.correct, run.rebuild, run.expire, *rng.sample(steps, len(steps))]:
        step()
        run.check()
    assert run.done.keys() >= {"kills", "cancels", "corrections", "rebuilds", "expiries"}
    assert candled.query("PRAGMA integrity_check") == [("ok",)]
