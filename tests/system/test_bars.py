"""`candled bars` prints what is stored, and what follows from it."""

import csv
import json
from datetime import date, datetime, timezone

import pytest
from calendars import COLUMNS, DAY, DAY_S, SECOND_NS, as_csv, priced, random_market
from harness import LONG

# Wednesday, a Thursday that closes early, a holiday and a weekend, a silent Monday, and Tuesday.
JULY = """\
time,price,size
2025-07-02 09:30:00,210.5,100
2025-07-02 12:30:00,211.25,0.5
2025-07-03 10:45:00,209,200
2025-07-08 10:00:00,216,300
"""


@pytest.fixture
def july(candled):
    holidays = candled.write("holidays.txt", "2025-07-03 13:00\n2025-07-04\n")
    market = ["--zone=America/New_York", "--hours=09:30-16:00", "--weekdays=mon-fri"]
    candled.ingest(JULY, *market, "--holidays", holidays)
    return candled


def read(candled, *args, symbol="X"):
    return json.loads(candled.run("bars", "--output=json", *args, "--", symbol).out)


def pick(bars, columns):
    return [tuple(bar[name] for name in columns.split(", ")) for bar in bars]


def first_column(candled, *args):
    return [line.split("  ")[0] for line in candled.run("bars", "X", *args).out.splitlines()]


def test_the_default_is_a_table_of_days(july):
    expected = """\
day                open         high          low        close           volume     count
2025-07-02        210.5       211.25        210.5       211.25            100.5         2
2025-07-03          209          209          209          209              200         1
2025-07-08          216          216          216          216              300         1
"""
    assert july.run("bars", "X").out == expected


def test_the_table_shows_local_times_and_the_offset_of_those_that_repeat(candled):
    ticks = [(f"2025-11-02T0{hour}:00:00Z", 1, 1) for hour in range(4, 8)]
    candled.ingest(as_csv(ticks), "--zone=America/New_York")
    assert first_column(candled, "--interval=1h") == [
        "time (America/New_York)",
        "2025-11-02 00:00:00",
        "2025-11-02 01:00:00-04:00",
        "2025-11-02 01:00:00-05:00",
        "2025-11-02 02:00:00",
    ]


def test_the_table_shows_prices_as_traders_write_them(candled):
    candled.ingest(as_csv([(1736173801, "0.00001234", 1), (1736173802, 0.1 + 0.2, 1)]))
    row = candled.run("bars", "X").out.splitlines()[1].split()
    assert row[1:5] == ["0.00001234", "0.3", "0.00001234", "0.3"]


@pytest.mark.parametrize("interval", ["1m", "1h", "1d", "1w", "1mo"])
def test_csv_and_json_give_the_columns_and_values_of_the_view(candled, rng, interval):
    lines = [
        f"{1736173800 + n * 9973},{rng.uniform(-1, 9)},{rng.choice([0, 0.1, 7])},{side}\n"
        for n, side in enumerate(["buy", "sell"] * 200)
    ]
    text = "time,price,size,side\n" + "".join(lines)
    candled.ingest(text, "--zone=Asia/Tokyo", "--intervals=1m,1h,1w,1mo")
    names = [name for (name,) in candled.query("SELECT name FROM pragma_table_info('bars')")]
    view = candled.bars("*", interval)
    assert pick(read(candled, "--interval", interval), ", ".join(names)) == view

    out = candled.run("bars", "X", "--interval", interval, "--output=csv").out
    header, *rows = csv.reader(out.splitlines())
    assert header == names
    for row, stored in zip(rows, view, strict=True):
        cells = zip(row, stored, strict=True)
        assert tuple(type(value)(cell) if cell else None for cell, value in cells) == stored


def test_a_running_daemons_newest_bars_follow_the_history(july):
    july.serve().send("time,symbol,price,size\n2025-07-09 10:00:00,X,220,1\n")
    assert pick(read(july, "--interval=1w"), "day, close") == [
        ("2025-06-30", 209),
        ("2025-07-07", 220),
    ]


def test_the_config_names_the_database(candled):
    candled.ingest(JULY, "--db=other.db")
    assert len(read(candled, "--config", candled.write("c.ini", "db = other.db\n"))) == 3


@pytest.mark.parametrize("symbol", ["=1+1", "+A", "-A", "@SUM(A1)", '=A("b",1)'])
def test_a_symbol_that_looks_like_a_formula_is_text_in_csv_and_itself_in_json(candled, symbol):
    candled.ingest(JULY, f"--symbol={symbol}")
    out = candled.run("bars", "--output=csv", "--", symbol).out
    assert {row["symbol"] for row in csv.DictReader(out.splitlines())} == {"'" + symbol}
    assert read(candled, symbol=symbol)[0]["symbol"] == symbol


def test_a_symbol_with_a_semicolon_is_quoted(candled):
    candled.ingest(JULY, "--symbol=A;=1")
    assert '\n"A;=1",1d,' in candled.run("bars", "A;=1", "--output=csv").out


# Filling


def test_filling_adds_flat_bars_on_trading_days_only(july):
    bars = read(july, "--fill")
    assert [bar["day"][-2:] for bar in bars] == ["02", "03", "07", "08"]
    assert pick(bars, "open, high, low, close, volume, count, vwap, first_ns")[2] == (
        *(209, 209, 209, 209),
        *(0, 0, None, None),
    )


def test_filling_keeps_to_the_hours_and_carries_a_price_in_from_before_the_range(july):
    bars = read(july, "--fill", "--interval=1h", "--from=2025-07-03", "--to=2025-07-06")
    assert pick(bars, "time, close, count") == [
        ("2025-07-03T13:30:00Z", 211.25, 0),
        ("2025-07-03T14:30:00Z", 209, 1),
        ("2025-07-03T15:30:00Z", 209, 0),
        ("2025-07-03T16:30:00Z", 209, 0),
    ]


def test_filling_starts_at_the_first_bar_and_goes_on_to_the_given_end(july):
    bars = read(july, "--fill", "--from=2025-06-01", "--to=2025-07-10")
    assert [bar["day"][-2:] for bar in bars] == ["02", "03", "07", "08", "09", "10"]


def test_filling_stops_at_the_present(july):
    last = read(july, "--fill", "--interval=1mo", "--to=2199-01-01")[-1]
    assert last["count"] == 0
    assert last["start_s"] <= datetime.now(timezone.utc).timestamp()


# Multiples and ranges


@pytest.mark.parametrize("round_", range(200 if LONG else 14))
def test_multiples_ranges_and_filling_agree_with_the_reference(candled, rng, round_):
    first = date(rng.randint(1965, 2024), rng.choice([2, 10]), 15)
    days = [first + n * DAY for n in range(70)]
    market = random_market(rng, ["America/Sao_Paulo", "Pacific/Auckland", "UTC"], first, 70)
    sessions = [market.session(day) for day in rng.sample(days[:60], 20)]
    times = [t for start, end in sessions for t in (start, end, rng.randint(start, end))]
    ticks = priced([t * SECOND_NS for t in times], rng)
    candled.ingest(as_csv(ticks), "--time-unit=ns", "--intervals=5m", *market.options(candled))

    for interval, stored in market.bars(ticks, ["65m", "3h", "1d", "1w", "1mo"]).items():
        assert pick(read(candled, "--interval", interval), COLUMNS) == stored, market

        periods = {
            market.period(interval, day, time_s)[1:]
            for day in (first + n * DAY for n in range(-40, 110))
            for time_s in range(*market.session(day), 3600 if interval[-1] in "mh" else DAY_S)
        } | {
            market.period(interval, day, market.session(day)[1])[1:]
            for day in days
            if range(*market.session(day))
        }
        low, high = sorted(rng.sample(days, 2))
        expected = [
            (start, end, [bar[6] for bar in stored if bar[1] <= start][-1])
            for start, end in sorted(periods)
            if end > market.usual(low)[0] and stored[0][1] <= start < market.usual(high)[1]
        ]
        bars = read(candled, "--interval", interval, "--fill", "--from", low, "--to", high)
        assert pick(bars, "start_s, end_s, close") == expected, (market, interval, low, high)


def test_a_multiple_comes_from_an_interval_that_has_the_whole_history(candled):
    candled.ingest(as_csv([("2025-01-06 10:00:00", 1, 1)]), "--intervals=2m")
    candled.ingest(as_csv([("2025-01-07 10:00:00", 2, 1)]), "--intervals=5m")
    assert pick(read(candled, "--interval=10m"), "close") == [(1,), (2,)]


def test_a_multiple_whose_volume_would_wrap_is_an_error(candled):
    candled.ingest(as_csv((f"2025-01-0{day} 10:00:00", 1, 9 * 10**18) for day in (6, 7, 8)))
    assert "2^63" in candled.run("bars", "X", "--interval=1w", status=1).err


def test_a_date_takes_in_the_evening_on_which_its_session_opens(candled):
    ticks = [(f"2025-01-0{day} 18:00:00", day, 1) for day in (5, 6, 7)]
    candled.ingest(as_csv(ticks), "--zone=America/Chicago", "--hours=17:00-16:00")
    bars = read(candled, "--interval=1h", "--from=2025-01-07", "--to=2025-01-07")
    assert pick(bars, "day, close") == [("2025-01-07", 6)]


@pytest.mark.parametrize(
    ("args", "opens"),
    [
        (["--interval=1h", "--from=2025-07-02 13:00"], [211.25, 209, 216]),
        (["--interval=1h", "--from=2025-07-02T13:00Z"], [210.5, 211.25, 209, 216]),
        (["--interval=1h", "--to=2025-07-02 12:30"], [210.5]),
        (["--interval=1h", "--to=2025-07-02 12:30:00.5"], [210.5, 211.25]),
        (["--from=2025-07-02 17:00"], [209, 216]),
        (["--from=2025-07-03 14:00"], [216]),
        (["--interval=1w", "--from=2025-07-02 08:00"], [210.5, 216]),
        (["--interval=1w", "--from=2025-07-07 08:00"], [216]),
    ],
)
def test_a_range_runs_from_the_bar_that_holds_a_time_to_the_last_that_starts_before_one(
    july, args, opens
):
    assert [bar["open"] for bar in read(july, *args)] == opens


def test_an_empty_range_gives_only_the_header(july):
    assert read(july, "--from=2025-08-01") == []
    assert first_column(july, "--from=2025-08-01") == ["day"]
    assert july.run("bars", "X", "--from=2025-08-01", "--output=csv").out.count("\n") == 1


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        (["x"], 1, "no bars of 'x'; some stored symbols are X"),
        (["X", "--interval=90s"], 1, "90s is not a multiple of a stored interval (1m, 1h, 1d)"),
        (["X", "--db=absent.db"], 1, "absent.db"),
        (["X", "--interval=1y"], 2, "'1y' is not an interval"),
        (["X", "--from=07/02/2025"], 2, "'07/02/2025' is not like 2025-01-06"),
        (["X", "--from=2025-07-08", "--to=2025-07-02"], 2, "is not before --to 2025-07-02"),
        (["X", "--output=xml"], 2, "'xml'"),
        ([], 2, "SYMBOL"),
    ],
)
def test_a_request_that_cannot_be_met_says_why_and_prints_nothing(july, args, status, says):
    done = july.run("bars", *args, status=status)
    assert says in done.err
    assert done.out == ""
    assert not (july.folder / "absent.db").exists()
