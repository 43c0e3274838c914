"""Under default options, input that overlaps never counts a trade twice."""

import gzip
import itertools
import json
import subprocess

import pytest
from format1 import DAY_S, HEADER, T, ticks
from harness import LONG, PATIENCE_S, wait_until
from web import Web

TURNS = range(40 if LONG else 3)


def take(candled, text, *options, status=0):
    name = f"{len(list(candled.folder.iterdir()))}.csv"
    return candled.ingest(HEADER + text, *options, name=name, status=status)


def random_trades(rng, count, span_s):
    """Each has an id, a time in milliseconds, a price and a size. They cross a midnight."""
    times = sorted(T + DAY_S - span_s // 2 + rng.randrange(span_s) for _ in range(count))
    return [(n, s * 1000, rng.randrange(1, 99), rng.randrange(1, 9)) for n, s in enumerate(times)]


def as_archive(trades):
    return "".join(f"{n},{p},{q},{p * q},{ms},true,true\n" for n, ms, p, q in trades)


def as_events(trades):
    common = {"e": "trade", "s": "A", "m": True}
    rows = ({**common, "t": n, "p": str(p), "q": str(q), "T": ms} for n, ms, p, q in trades)
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(trades):
    return "".join(f"{ms},A,{p},{q}\n" for _, ms, p, q in trades)


def minute_bars(trades):
    bars = []
    for minute, group in itertools.groupby(sorted(trades), lambda trade: trade[1] // 60_000):
        _, _, prices, sizes = zip(*group, strict=True)
        ends = prices[0], max(prices), min(prices), prices[-1]
        bars.append((minute * 60, *ends, sum(sizes), len(sizes)))
    return bars


def stored_bars(candled):
    return candled.bars("start_s, open, high, low, close, volume, count", "1m")


@pytest.mark.parametrize("turn", TURNS)
def test_with_a_preset_s_ids_any_overlap_of_files_and_streams_counts_once(candled, rng, turn):
    trades = random_trades(rng, 1500, 1200)
    web = Web(candled)
    archive = ["ingest", "--preset=binance-trades", "--symbol=A"]
    given = set()
    for n in range(14):
        start = rng.choice([0, rng.randrange(len(trades))])
        piece = trades[start : start + rng.choice([1, 30, 600])]
        piece = rng.choice([piece, piece[::-1], piece[::3], rng.choices(piece, k=len(piece))])
        given |= set(piece)
        text = as_archive(piece).encode()
        way = rng.choice(["file", "gzip", "pipe", "socket", "stream", "http"])
        if way in ("file", "gzip"):
            packed = gzip.compress(text) if way == "gzip" else text
            candled.run(*archive, candled.write(f"{n}.csv", packed))
        elif way == "pipe":
            candled.run(*archive, "-", stdin=text)
        elif way == "http":
            web.write(as_events(piece), path="/ticks", status=200, preset="binance-stream")
        else:
            hello = "#candled preset=binance-stream" + f" stream=s{n}" * (way == "stream")
            web.send(f"{hello}\n{as_events(piece)}")
        assert stored_bars(candled) == minute_bars(given), way


@pytest.mark.parametrize("turn", TURNS)
def test_without_ids_a_file_of_whole_bars_is_refused_or_adds_only_new_trades(candled, rng, turn):
    trades = random_trades(rng, rng.choice([80, 1500]), 3600)
    minutes = [list(group) for _, group in itertools.groupby(trades, lambda t: t[1] // 60_000)]
    stored = set()
    for n in range(20):
        start = rng.randrange(len(minutes))
        piece = list(itertools.chain(*minutes[start : start + rng.choice([1, 2, 5, 15])]))
        name = candled.write(f"{n}.csv", HEADER + as_csv(piece))
        done = candled.run("ingest", name, status=None)
        if done.returncode == 0:
            stored |= set(piece)
        else:
            assert stored & set(piece) and "--replace" in done.err, done.err
        assert stored_bars(candled) == minute_bars(stored)


@pytest.mark.parametrize("numbers", [range(4, 13), range(6, 30), range(7, 30), range(13, 9, -1)])
def test_a_file_that_repeats_bars_is_refused_whole_with_the_ways_out(candled, numbers):
    take(candled, ticks("A", range(14)))
    text = ticks("B", [0]) + ticks("A", numbers)
    said = take(candled, text, status=1)["said"]
    assert "repeats the stored trades of A" in said and "--replace" in said and "--add" in said
    assert candled.ticks() == 14
    assert take(candled, text, "--add")["accepted"] == len(numbers) + 1


def test_one_equal_bar_among_bars_that_differ_is_chance(candled):
    take(candled, ticks("A", [0, 3, 6, 9, 12]))
    assert take(candled, ticks("A", [1, 4, 6, 10, 13]))["accepted"] == 5


def test_a_repeated_bar_beside_a_hole_in_the_file_is_not_chance(candled):
    take(candled, ticks("A", range(9, 18)))
    take(candled, ticks("A", [*range(9), *range(15, 30)]), status=1)
    assert candled.ticks() == 9


def test_the_same_trades_with_the_newest_first_are_refused_although_times_tie(candled):
    rows = [f"{T + n // 2 * 20},A,{n + 1},1\n" for n in range(60)]
    take(candled, "".join(rows))
    take(candled, "".join(rows[::-1]), status=1)
    assert candled.ticks() == 60


@pytest.mark.parametrize("way", ["ingest", "merge"])
@pytest.mark.parametrize("span", ["1m", "1d"])
def test_trades_for_a_time_that_records_cover_are_refused(candled, span, way):
    records = f"time,symbol,open,high,low,close,volume\n{T},A,1,3,1,3,1.5\n"
    candled.ingest(records, f"--span={span}", "--db=a.db")
    if way == "ingest":
        take(candled, ticks("A", [1, 2]), "--db=a.db", status=1)
    else:
        take(candled, ticks("A", [1, 2]), "--db=b.db")
        candled.run("merge", "a.db", "b.db", status=1)


def test_sockets_and_http_are_not_judged_by_their_bars_but_are_evidence(candled):
    web = Web(candled)
    text = ticks("A", range(9))
    web.send(text)
    take(candled, text, status=1)
    candled.run("ingest", "-", stdin=text, status=1)
    web.send(text)
    web.write(text, path="/ticks", status=200)
    assert candled.ticks() == 27


def test_overlapping_files_of_one_command_count_once(candled):
    names = [candled.write(f"{n}.csv", HEADER + ticks("A", range(n, n + 30))) for n in (0, 9, 15)]
    candled.run("ingest", *names, status=1)
    assert candled.ticks() == 30


def test_overlapping_files_of_one_replacement_count_once(candled):
    take(candled, ticks("A", [50]))
    names = [candled.write(f"r{n}.csv", HEADER + ticks("A", range(n, n + 30))) for n in (0, 9)]
    candled.run("ingest", "--replace", *names, status=1)
    assert candled.ticks() == 1


def test_a_file_that_grows_into_another_file_s_bars_is_refused(candled):
    candled.ingest(HEADER + ticks("A", range(6)))
    take(candled, ticks("A", range(6, 15)))
    candled.ingest(HEADER + ticks("A", range(20)), status=1)
    assert candled.ticks() == 15


def test_a_file_that_grows_backwards_into_another_file_s_bars_is_refused(candled):
    take(candled, ticks("A", range(6, 15)))
    ends = HEADER + ticks("A", [0, 30])
    candled.ingest(ends)
    candled.ingest(ends + ticks("A", range(6, 15)), status=1)
    assert candled.ticks() == 11


def test_a_file_sorted_by_symbol_is_judged_for_each_also_through_a_pipe(candled):
    take(candled, ticks("B", range(9, 18)))
    text = HEADER + ticks("A", range(9000)) + ticks("B", range(9, 18))
    small = ["--chunk-kib=32", "--commit-bars=100"]
    candled.run("ingest", *small, "-", stdin=text, status=1)
    assert candled.query("SELECT count FROM daily WHERE symbol = 'B'") == [(9,)]


@pytest.mark.parametrize("name", ["twice.csv", "-"])
def test_a_source_may_repeat_its_own_earlier_commits(candled, name):
    text = HEADER + ticks("A", range(6000)) * 2
    candled.write("twice.csv", text)
    candled.run("ingest", "--chunk-kib=32", "--commit-bars=100", name, stdin=text)
    assert candled.ticks() == 12000


def test_a_file_may_repeat_its_own_bar_although_it_shares_another_with_a_file(candled):
    take(candled, ticks("A", [0]))
    text = HEADER + ticks("A", [1, 6, 12])
    candled.ingest(text)
    assert candled.ingest(text + ticks("A", [6]))["accepted"] == 1


def test_a_file_that_grows_into_the_replacement_of_its_day_is_refused(candled):
    candled.ingest(HEADER + ticks("A", range(5)))
    take(candled, ticks("A", range(1, 6)), "--replace")
    candled.ingest(HEADER + ticks("A", range(6)), status=1)
    assert candled.ticks() == 5


def test_add_does_not_count_a_known_file_again(candled):
    text = ticks("A", range(9))
    take(candled, text)
    assert take(candled, text, "--add")["outcome"] == "known"
    assert take(candled, text + ticks("A", [9]), "--add")["accepted"] == 1
    assert candled.ticks() == 10


def test_an_import_in_flight_does_not_add_to_days_that_were_replaced_meanwhile(candled):
    candled.serve()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    importer = candled.start("ingest", "-", **pipes, bufsize=0)
    importer.stdin.write((HEADER + ticks("A", range(4))).encode())
    wait_until(lambda: candled.ticks() == 4)
    take(candled, ticks("A", range(6)), "--replace")
    said = importer.communicate(ticks("A", [4, 5]).encode(), PATIENCE_S)[1]
    assert (importer.returncode, candled.ticks()) == (1, 6)
    assert b"were replaced while it was being read" in said
