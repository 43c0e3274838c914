"""Records whose meaning depends on earlier ones, however the input is split."""

import gzip
import struct
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from harness import wait_until

START_S = 1736121600
AUTUMN_S = 1729990800  # When Berlin's clocks went back in 2024.
SHOWN = "symbol, start_s, open, high, low, close, volume, count"
MINUTES = ("--intervals", "1m")
SMALL = ("--threads", 4, "--chunk-kib", 32, "--commit-bars", 40)
WAYS = ["one thread", "small chunks", "gzip", "pipe", "grown"]
each_way = pytest.mark.parametrize("way", WAYS)


def expected(ticks):
    """Minute bars of (symbol, seconds, price, size), whose ties are in their true order."""
    bars = {}
    for symbol, time_s, price, size in sorted(ticks, key=lambda tick: tick[1]):
        key = (symbol, time_s // 60 * 60)
        first, high, low, _, volume, count = bars.get(key, (price, price, price, 0, 0, 0))
        bars[key] = (first, max(high, price), min(low, price), price, volume + size, count + 1)
    return [(*key, *bar) for key, bar in sorted(bars.items())]


def text_of(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def load(candled, way, header, rows, *options, status=0):
    """Imports the rows, and gives all that the last command said."""
    text = text_of(header, rows)
    command = ["ingest", *MINUTES, *options, *(("--threads", 1) if way == "one thread" else SMALL)]
    if way == "pipe":
        return candled.run(*command, "-", stdin=text, status=status).said
    if way == "grown":
        for part in (0.3, 0.5, 0.55):
            start = text_of(header, rows[: int(len(rows) * part)])
            candled.run(*command, candled.write("a.csv", start))
    content = gzip.compress(text.encode()) if way == "gzip" else text
    return candled.run(*command, candled.write("a.csv", content), status=status).said


def trades(rng, count=12000, start_s=START_S, steps=(0, 0, 1, 2)):
    ticks, time_s = [], start_s
    for _ in range(count):
        time_s += rng.choice(steps)
        ticks.append((rng.choice("ABC"), time_s, rng.randint(90, 110), rng.randint(0, 9)))
    return ticks


def with_totals(ticks):
    totals, rows = {}, []
    for symbol, time_s, price, size in ticks:
        day = (symbol, time_s // 86400)
        totals[day] = totals.get(day, 0) + size
        rows.append((symbol, time_s, price, totals[day]))
    return rows


TRADES = "symbol,time,price,size"


@each_way
def test_a_running_total_counts_its_rises_within_each_day(candled, rng, way):
    ticks = trades(rng, start_s=START_S - 5000)
    load(candled, way, TRADES, with_totals(ticks), "--cumulative")
    assert candled.bars(SHOWN, "1m") == expected(ticks)


def test_totals_go_on_across_files_connections_backups_and_merges(candled, rng):
    ticks = trades(rng, 900, steps=(1, 2))
    parts = [text_of(TRADES, with_totals(ticks)[at : at + 300]) for at in (0, 300, 600)]
    options = ("--cumulative", *MINUTES)
    candled.ingest(parts[0], *options)
    daemon = candled.serve(*options)
    daemon.send(parts[1])
    daemon.stop()
    candled.run("backup", "copy.db")
    candled.run("merge", "--db", "all.db", "copy.db")
    candled.ingest(parts[2], *options, "--db", "all.db", name="c.csv")
    assert candled.bars(SHOWN, "1m", db="all.db") == expected(ticks)

    candled.ingest(parts[2], *options, "--db", "other.db", name="c.csv")
    said = candled.run("merge", "--db", "twice.db", "copy.db", "other.db", status=1).said
    assert "running total" in said


def test_totals_are_replaced_and_deleted_with_their_days(candled):
    def volume_after(second, total, *options):
        text = text_of("time,price,size", [(START_S + second, 10, total)])
        candled.ingest(text, "--symbol", "X", "--cumulative", *options, name=f"{second}.csv")
        return candled.query("SELECT volume FROM daily")[0][0]

    assert volume_after(1, 500) == 500
    assert volume_after(2, 100, "--replace") == 100
    assert volume_after(3, 120) == 120
    candled.run("delete", "X", "--from", "2025-01-06", "--to", "2025-01-06")
    assert volume_after(4, 30) == 30


def test_a_total_below_the_highest_adds_nothing_and_warns(candled):
    rows = [(START_S + 60 * i, 10, total) for i, total in enumerate([100, 90, "", 130])]
    report = candled.ingest(text_of("time,price,size", rows), "--cumulative", *MINUTES)
    assert candled.bars("volume", "1m") == [(100,), (0,), (0,), (30,)]
    assert "falls from 100 to 90" in str(report)


@each_way
def test_ties_follow_a_file_that_runs_newest_first(candled, rng, way):
    ticks = trades(rng, steps=[0] * 30 + [60])
    load(candled, way, TRADES, ticks[::-1])
    assert candled.bars(SHOWN, "1m") == expected(ticks)


def test_send_tells_the_daemon_that_a_file_runs_newest_first(candled, rng):
    ticks = trades(rng, 500, steps=(0, 0, 0, 60))
    daemon = candled.serve(*MINUTES)
    candled.run(
        "send", "--to", daemon.address, candled.write("a.csv", text_of(TRADES, ticks[::-1]))
    )
    assert candled.bars(SHOWN, "1m") == expected(ticks)


def half_quotes(rng, odds):
    rows, ticks, last = [], [], {}
    for symbol, time_s, price, size in trades(rng):
        sides = [price, price + size]
        if rng.random() < odds:
            sides[rng.randrange(2)] = ""
        rows.append((symbol, time_s, *sides))
        kept = zip(sides, last.get(symbol, sides), strict=True)
        last[symbol] = [old if new == "" else new for new, old in kept]
        if "" not in last[symbol]:
            ticks.append((symbol, time_s, sum(last[symbol]) / 2, 0))
    return rows, ticks


@each_way
@pytest.mark.parametrize("odds", [0.0005, 0.98])
def test_an_empty_side_keeps_the_last_one(candled, rng, way, odds):
    rows, ticks = half_quotes(rng, odds)
    rows += [(symbol, rows[-1][1], 100, 102) for symbol in "ABC"]
    ticks += [(symbol, rows[-1][1], 101, 0) for symbol in "ABC"]
    load(candled, way, "symbol,time,bid,ask", rows)
    assert candled.bars(SHOWN, "1m") == expected(ticks)


def test_a_watched_file_keeps_its_sides_across_a_kill(candled):
    candled.write("in/X.csv", text_of("time,bid,ask", [(START_S, 10, 12)]))
    daemon = candled.serve("--watch", "in", *MINUTES)
    wait_until(lambda: candled.records() == 1)
    daemon.kill()
    with (candled.folder / "in/X.csv").open("a") as file:
        file.write(f"{START_S + 1},,14\n")
    candled.serve("--watch", "in", *MINUTES)
    wait_until(lambda: candled.records() == 2)
    assert candled.bars("open, close", "1m") == [(11, 12)]


@pytest.mark.parametrize(
    ("header", "last", "options"),
    [("time,bid,ask", "", ()), ("time,price,size", 1, ("--cumulative",))],
)
def test_what_needs_older_records_is_refused_if_they_come_later(candled, header, last, options):
    rows = [(START_S + 2, 10, 12), (START_S + 1, 10, last), (START_S, 10, 1)]
    assert "newest first" in str(candled.ingest(text_of(header, rows), *options, status=1))


def in_berlin(time_s):
    local = datetime.fromtimestamp(time_s, UTC).astimezone(ZoneInfo("Europe/Berlin"))
    return local.strftime("%Y-%m-%d %H:%M:%S")


@each_way
@pytest.mark.parametrize("order", ["by time", "newest first", "by symbol"])
def test_local_times_pass_through_the_repeated_hour_twice(candled, rng, way, order):
    ticks = trades(rng, start_s=AUTUMN_S - 4500)
    if order == "by symbol":
        ticks.sort(key=lambda tick: tick[0])
    else:  # Its own times do not show its pass.
        ticks = sorted([*ticks, ("THIN", AUTUMN_S + 900, 5, 1)], key=lambda tick: tick[1])
    rows = [(symbol, in_berlin(time_s), *rest) for symbol, time_s, *rest in ticks]
    rows = rows[::-1] if order == "newest first" else rows
    said = load(candled, way, TRADES, rows, "--input-zone", "Europe/Berlin")
    assert candled.bars(SHOWN, "1m") == expected(ticks)
    assert "occur twice" not in said


def test_hourly_records_have_the_repeated_hour_twice(candled):
    starts = range(AUTUMN_S - 8 * 3600, AUTUMN_S + 8 * 3600, 3600)
    rows = [(in_berlin(start_s), 1, 2, 1, 2, 5) for start_s in starts]
    text = text_of("time,open,high,low,close,volume", rows)
    candled.ingest(text, "--input-zone", "Europe/Berlin", "--intervals", "1h")
    assert candled.bars("start_s, volume", "1h") == [(start_s, 5) for start_s in starts]


RECORDS = "symbol,series,time,open,high,low,close,volume"


def records(rng):
    """Rows of ten-second records, and the same as ticks."""
    ticks = [
        (symbol, START_S + 10 * i, rng.randint(90, 110), rng.randint(1, 9))
        for i in range(3000)
        for symbol in "AB"
    ]
    return [(name, "EQ", at, *[price] * 4, size) for name, at, price, size in ticks], ticks


@each_way
@pytest.mark.parametrize("distance", [0, 7, 5000])
def test_an_exact_repeat_of_a_record_is_a_duplicate(candled, rng, way, distance):
    rows, ticks = records(rng)
    rows[5500:5500] = rows[5497 - distance : 5500 - distance]
    assert "duplicate=3" in load(candled, way, RECORDS, rows)
    assert candled.bars(SHOWN, "1m") == expected(ticks)


@each_way
def test_records_out_of_order_are_not_repeats(candled, rng, way):
    rows, ticks = records(rng)
    rng.shuffle(rows)
    assert "duplicate=0" in load(candled, way, RECORDS, rows)
    assert candled.bars(SHOWN, "1m") == expected(ticks)


@each_way
@pytest.mark.parametrize("distance", [1, 5000])
def test_two_records_of_one_time_name_the_column_that_differs(candled, rng, way, distance):
    rows, _ = records(rng)
    symbol, _, time_s, *_ = rows[5500 - distance]
    rows.insert(5500, (symbol, "N2", time_s, 900, 900, 900, 900, 1))
    assert "--where 'series=EQ'" in load(candled, way, RECORDS, rows, status=1)


def test_binary_records_are_checked_for_repeats_too(candled):
    times = [*range(3000), 17]
    content = b"".join(struct.pack("<6d", START_S + time_s, 1, 2, 1, 2, 5) for time_s in times)
    report = candled.ingest(content, "--format", "f64", *SMALL, name="X.f64")
    assert (report["accepted"], report["duplicate"]) == (3000, 1)


@each_way
@pytest.mark.parametrize("actions", ["AT", "TA"])
def test_orders_among_trades_are_refused_wherever_they_begin(candled, rng, way, actions):
    rows = [(*tick, actions[i == 19000]) for i, tick in enumerate(trades(rng, 20000))]
    assert "--where 'action=T'" in load(candled, way, TRADES + ",action", rows, status=1)


@each_way
@pytest.mark.parametrize("note_is_first", [False, True])
def test_quoted_line_breaks_may_begin_anywhere(candled, rng, way, note_is_first):
    ticks = trades(rng, 30000)
    decoy = f"A,{START_S},999,999,x\n"
    notes = ['"a\nb"', '"\n"', '"say ""hi""\r\nand, go"', f'"x\n{decoy * 60}y"', *["plain"] * 40]
    rows = []
    for i, tick in enumerate(ticks):
        note = rng.choice(notes) if i > 14000 else "plain"
        rows.append((note, *tick) if note_is_first else (*tick, note))
    load(candled, way, f"note,{TRADES}" if note_is_first else f"{TRADES},note", rows)
    assert candled.bars(SHOWN, "1m") == expected(ticks)


def test_half_quotes_are_deduplicated_by_their_ids(candled):
    rows = [f"{1736121600 + i},A,{i},{'' if i % 3 == 1 else 10 + i},{12 + i}\n" for i in range(60)]
    for name, part in [("a.csv", rows[:40]), ("b.csv", rows[21:]), ("c.csv", rows[3:50])]:
        candled.ingest("time,symbol,id,bid,ask\n" + "".join(part), "--dedup", name=name)
    assert candled.bars("count, open, close", "1d") == [(60, 11, 70)]


def test_running_totals_that_repeat_stored_ticks_are_refused(candled):
    rows = [f"{1736121600 + 20 * i},A,{10 + i % 7},{i * i + 1}\n" for i in range(40)]
    candled.ingest("".join(rows[:30]), "--cumulative", name="a.csv")
    said = candled.ingest("".join(rows[9:]), "--cumulative", name="b.csv", status=1)["said"]
    assert ("repeats the stored trades" in said, candled.ticks()) == (True, 30)
