"""Markets say what a day is, and the database remembers each symbol's."""

import subprocess
from datetime import date

import pytest
from calendars import COLUMNS, DAY, DAY_S, SECOND_NS, as_csv, priced, random_market
from harness import LONG, ROOT

NEW_YORK = ["--zone", "America/New_York", "--hours", "09:30-16:00"]
CHICAGO = ["--zone", "America/Chicago", "--hours", "17:00-16:00"]
EXAMPLES = ROOT / "config/markets.ini"
END = "strftime('%Y-%m-%dT%H:%M:%SZ', end_s, 'unixepoch')"
MINUTES = "(end_s - start_s) / 60"


def trades(*times):
    """Of size 1, at prices that count from 1."""
    return as_csv((time, price, 1) for price, time in enumerate(times, 1))


def tape(time, *symbols):
    return "time,symbol,price,size\n" + "".join(f"{time},{symbol},1,1\n" for symbol in symbols)


@pytest.fixture(params=["alone", "beside a daemon"])
def writer(request, candled):
    """`candled`, whose imports a daemon carries out in the second run."""
    if request.param != "alone":
        candled.serve()
    return candled


# Sessions


def test_a_session_takes_its_open_and_leaves_its_close_outside(writer):
    clocks = ["09:29:59.999999999", "09:30:00", "15:59:59.999999999", "16:00:00"]
    report = writer.ingest(trades(*(f"2025-01-06 {clock}" for clock in clocks)), *NEW_YORK)
    assert (report["accepted"], report["outside"]) == (2, 2)
    assert writer.bars(f"time, {END}, open, close", "1d") == [
        ("2025-01-06T14:30:00Z", "2025-01-06T21:00:00Z", 2, 3)
    ]


def test_the_closing_print_enters_the_last_bar_and_a_nanosecond_later_does_not(writer):
    times = ["2025-01-06 15:59:30", "2025-01-06 16:00:00", "2025-01-06 16:00:00.000000001"]
    assert writer.ingest(trades(*times), *NEW_YORK, "--closing-print")["outside"] == 1
    assert writer.bars(f"{END}, close, count") == [("2025-01-06T21:00:00Z", 2, 2)] * 3


def test_a_bare_date_is_that_trading_date(candled):
    candled.ingest("date,open,high,low,close,volume\n2025-01-06,2,3,1,2,5\n", *CHICAGO)
    assert candled.bars("interval, day, time") == [("1d", "2025-01-06", "2025-01-05T23:00:00Z")]


@pytest.mark.parametrize(
    ("header", "written", "options", "time"),
    [
        ("time", "2025-01-06 15:00:00", [], "20:00"),
        ("time (UTC)", "2025-01-06 15:00:00", [], "15:00"),
        ("time", "2025-01-06 14:00:00", ["--input-zone", "America/Chicago"], "20:00"),
        ("time", "2025-01-06 17:00:00+01:00", ["--input-zone", "America/Chicago"], "16:00"),
    ],
)
def test_a_time_is_the_markets_unless_something_says_otherwise(
    candled, header, written, options, time
):
    candled.ingest(f"{header},price,size\n{written},1,1\n", *NEW_YORK, *options)
    assert candled.bars("time", "1m") == [(f"2025-01-06T{time}:00Z",)]


def test_a_file_that_is_all_outside_is_refused_and_its_market_is_not_remembered(writer):
    assert "outside" in writer.ingest(trades("2025-01-06 08:00"), *NEW_YORK, status=1)["said"]
    writer.ingest(trades("2025-01-06 08:00"))
    assert writer.bars("time", "1m") == [("2025-01-06T08:00:00Z",)]


@pytest.mark.parametrize("round_", range(300 if LONG else 20))
def test_random_markets_agree_with_the_reference(candled, rng, round_):
    zones = ["UTC", "America/New_York", "Europe/London", "Asia/Kolkata", "Australia/Lord_Howe"]
    first = date(rng.randint(1965, 2024), rng.choice([3, 10, 12]), 1)
    market = random_market(rng, zones, first, 45)
    intervals = [*rng.sample(["45s", "1m", "7m", "65m", "1h", "5h", "24h"], 2), "1d", "1w", "1mo"]
    edges = [edge for n in range(45) for edge in market.session(first + n * DAY)]
    times = [edge * SECOND_NS + step for edge in edges for step in (-1, 0, 1)]
    times += [rng.choice(edges) * SECOND_NS + rng.randrange(DAY_S * SECOND_NS) for _ in range(400)]
    ticks = priced(times, rng)

    # The second half comes with no options, to the market that the database remembers.
    options = [*market.options(candled), "--intervals", ",".join(intervals)]
    outside = candled.ingest(as_csv(ticks[:300]), "--time-unit=ns", *options)["outside"]
    outside += candled.ingest(as_csv(ticks[300:]), "--time-unit=ns")["outside"]
    for interval, expected in market.bars(ticks, intervals).items():
        assert candled.bars(COLUMNS, interval) == expected, market
    assert outside == len(ticks) - candled.ticks()


# Holidays

JULY = trades("2025-07-03 12:59", "2025-07-03 13:00", "2025-07-04 10:00", "2025-07-07 15:00")


def test_a_holiday_has_no_session_and_an_early_close_cuts_the_last_bar_short(writer):
    holidays = writer.write("holidays.txt", "2025-07-03 13:00\n2025-07-04\n")
    assert writer.ingest(JULY, *NEW_YORK, "--holidays", holidays)["outside"] == 2
    assert writer.bars(f"day, {MINUTES}", "1d") == [("2025-07-03", 210), ("2025-07-07", 390)]
    assert writer.bars(MINUTES, "1h") == [(30,), (60,)]


def test_a_holiday_file_may_be_in_utf_16(candled):
    text = "2025-07-03 13:00\n2025-07-04\n".encode("utf-16")
    candled.ingest(JULY, *NEW_YORK, "--holidays", candled.write("holidays.txt", text))
    assert candled.bars(f"day, {MINUTES}", "1d") == [("2025-07-03", 210), ("2025-07-07", 390)]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("2025-01-01\n2025-02-30\n", "line 2: '2025-02-30' has no date"),
        ("Feb 30, 2025\n2025-01-01\n", "line 1: 'Feb 30, 2025' has no date"),
        ("date,close\n", "has no date"),
        ("2025-12-24 to 2025-12-26\n", "several dates"),
        ("2025-07-03 early close\n", "needs the time"),
        ("2025-07-03 until 13.00\n", "like 13:00"),
        ("2025-07-03 09:30-13:00\n", "like 13:00"),
        ("2025-07-03 17:00 UTC\n", "local closing time"),
        ("07/04/2025\n", "the day or the month first"),
        ("2025-07-03 1:00\n", "outside the hours 09:30-16:00"),
        ("2025-07-03 13:00\n2025-07-03\n", "2025-07-03 twice"),
    ],
)
def test_a_holiday_that_could_be_misread_is_a_usage_error(candled, text, says):
    holidays = candled.write("holidays.txt", text)
    assert says in candled.ingest(JULY, *NEW_YORK, "--holidays", holidays, status=2)["said"]


# Several markets

SECTIONS = """\
intervals = 1d
zone = Asia/Tokyo

[market futures]
symbols = ES?5, cme:*
zone = America/Chicago
hours = 17:00-16:00

[market stocks]
symbols = E*
zone = America/New_York
hours = 09:30-16:00
intervals = 30m,1d
"""
SYMBOLS = tape("2025-01-06 10:00:00", "ESH5", "EBAY", "7203", "cme:CL")
SECTION_BARS = [
    ("7203", "1d", "2025-01-05T15:00:00Z", 1736125200),
    ("EBAY", "1d", "2025-01-06T14:30:00Z", 1736175600),
    ("EBAY", "30m", "2025-01-06T15:00:00Z", 1736175600),
    ("ESH5", "1d", "2025-01-05T23:00:00Z", 1736179200),
    ("cme:CL", "1d", "2025-01-05T23:00:00Z", 1736179200),
]
PLACED = "symbol, interval, time, first_ns / 1000000000"


def test_a_daemon_gives_each_symbol_the_first_section_that_matches(candled):
    daemon = candled.serve("--config", candled.write("markets.ini", SECTIONS))
    reply = daemon.send(SYMBOLS + "2025-01-06 08:00:00,EBAY,1,1\n")
    assert "accepted=4" in reply
    assert "outside=1" in reply
    assert candled.bars(PLACED) == SECTION_BARS


def test_an_import_brings_its_own_sections(writer):
    writer.ingest(SYMBOLS, "--config", writer.write("markets.ini", SECTIONS))
    assert writer.bars(PLACED) == SECTION_BARS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SECTIONS.replace("\n", "\r\n"),
        SECTIONS.encode("utf-16"),
        SECTIONS.replace("America/Chicago", '"America/Chicago" ; CME').replace("E*", "'E*'"),
        SECTIONS.replace("\n", "  # a remark\n\t").replace("09:30-16:00", "9:30 - 16:00"),
    ],
    ids=["windows", "utf-16", "quotes", "comments"],
)
def test_a_config_is_read_as_people_save_it(candled, text):
    candled.ingest(SYMBOLS, "--config", candled.write("markets.ini", text))
    assert candled.bars(PLACED) == SECTION_BARS


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[market a]\nzone = UTC\n", "[market a]: it lacks the key 'symbols'"),
        ("[market a]\nsymbols = A\nzone = Mars/Olympus\n", "[market a]: unknown time zone"),
        ("[market a]\nsymbols = A\nhour = 09:30-16:00\n", "did you mean 'hours'"),
        ('[market a]\nsymbols = "A", "B"\n', "line 2: symbols: quotes go round the whole value"),
    ],
)
def test_a_faulty_section_is_a_usage_error(candled, text, says):
    config = candled.write("markets.ini", text)
    assert says in candled.ingest(SYMBOLS, "--config", config, status=2)["said"]


def test_a_hello_cannot_set_a_market(candled):
    with candled.serve().connect() as client:
        client.send("#candled stream=a zone=Asia/Tokyo\n")
        assert "'zone' cannot be given here" in client.line()


def test_the_example_markets_each_cut_their_own_day(candled):
    sessions = {
        ("2025-07-03T00:00:00Z", 1440): ["BTCUSD", "DOGEUSDT", "ETH-USD", "NO-SECTION"],
        ("2025-07-02T21:00:00Z", 1440): ["EURUSD", "USDJPY"],
        ("2025-07-02T22:00:00Z", 1380): ["ESU5", "CLZ25"],
        ("2025-07-03T13:30:00Z", 210): ["AAPL", "BRK.B", "CL", "ES", "ETHA", "F"],
    }
    expected = sorted((symbol, *day) for day, symbols in sessions.items() for symbol in symbols)
    daemon = candled.serve("--config", EXAMPLES)
    daemon.send(tape("2025-07-03T17:00:00Z", *(symbol for symbol, *_ in expected)))
    assert candled.bars(f"symbol, time, {MINUTES}", "1d") == expected


def test_the_example_holidays_leave_nyse_its_trading_days(candled):
    noons = [f"{date(2024, 1, 1) + n * DAY} 12:00:00" for n in range(731)]
    candled.ingest(trades(*noons), "--config", EXAMPLES, name="IBM.csv")
    years = f"SELECT count(*), sum({MINUTES} = 210) FROM daily GROUP BY substr(day, 1, 4)"
    assert candled.query(years) == [(252, 3), (250, 3)]


# What the database remembers

MONDAY = trades("2025-01-06 10:00:00", "2025-01-06 10:20:00")
TUESDAY = trades("2025-01-07 10:00:00")


def test_a_daemon_with_no_options_keeps_a_symbols_market_and_intervals(candled):
    candled.ingest(MONDAY, *NEW_YORK, "--intervals", "65m")
    candled.serve().send(tape("2025-01-07 10:40:00", "X"))
    assert candled.bars("interval, time") == [
        ("65m", "2025-01-06T14:30:00Z"),
        ("65m", "2025-01-07T15:35:00Z"),
    ]


def test_an_open_connection_follows_a_market_that_an_import_brings(candled):
    with candled.serve().connect() as client:
        client.send("#candled stream=a\n" + tape("2025-01-06T05:00:00Z", "OTHER"))
        assert [client.line().split()[0] for _ in range(2)] == ["ready", "ack"]
        candled.ingest(MONDAY, "--zone=Asia/Kolkata", "--hours=09:15:30-15:30", "--intervals=1d")
        client.send("2025-01-07 09:15:29,X,1,1\n2025-01-07 09:15:30,X,2,1\n")
        assert "outside=1" in client.finish()
    assert candled.bars("symbol, day, open", "1d")[-1] == ("X", "2025-01-07", 2)


@pytest.mark.parametrize(
    "options",
    [
        ["--zone", "UTC"],
        ["--zone", "America/New_York"],
        ["--zone", "America/New_York", "--hours", "09:30-16:15"],
        [*NEW_YORK, "--weekdays", "tue-fri"],
        [*NEW_YORK, "--closing-print"],
        [*NEW_YORK, "--holidays", "closed.txt"],
        [*NEW_YORK, "--holidays", "early.txt"],
    ],
    ids=" ".join,
)
def test_a_market_that_would_cut_stored_days_differently_is_refused(writer, options):
    writer.write("closed.txt", "2025-01-06\n")
    writer.write("early.txt", "2025-01-06 13:00\n")
    writer.ingest(MONDAY, *NEW_YORK)
    before = writer.bars()
    said = writer.ingest(TUESDAY, *options, status=1)["said"]
    for words in "X is stored with " + " ".join(NEW_YORK), "2025-01-06", "--prefix":
        assert words in said
    assert writer.bars() == before
    assert writer.ingest(TUESDAY, *options, "--prefix", "b:")["accepted"] == 1


def test_a_symbol_with_only_monthly_records_keeps_its_market_too(candled):
    options = ["--span", "1mo", "--intervals", "1mo"]
    header = "date,open,high,low,close,volume\n"
    candled.ingest(header + "2025-01-01,2,3,1,2,5\n", *options)
    report = candled.ingest(header + "2025-02-01,2,3,1,2,5\n", *options, *CHICAGO, status=1)
    assert "X is stored with --zone UTC" in report["said"]


def test_a_daemon_whose_market_contradicts_the_database_does_not_start(candled):
    candled.ingest(MONDAY, *NEW_YORK)
    daemon = candled.start("serve", "--listen=127.0.0.1:0", *CHICAGO, stderr=subprocess.PIPE)
    assert b"X is stored with" in daemon.communicate(timeout=60)[1]
    assert daemon.returncode == 1


def test_future_holidays_can_be_added_and_are_remembered(writer):
    writer.ingest(MONDAY, *NEW_YORK)
    writer.ingest(TUESDAY, *NEW_YORK, "--holidays", writer.write("new.txt", "2025-01-09\n"))
    report = writer.ingest(trades("2025-01-09 10:00:00", "2025-01-10 10:00:00"))
    assert (report["accepted"], report["outside"]) == (1, 1)


def test_another_name_for_the_same_days_is_taken(candled):
    candled.ingest(MONDAY, *NEW_YORK)
    report = candled.ingest(TUESDAY, "--zone", "America/Toronto", "--hours", "9:30-16:00")
    assert (report["accepted"], report["warnings"]) == (1, [])


def test_a_market_that_drops_the_stored_holidays_or_weekdays_gets_a_warning(candled):
    holidays = candled.write("holidays.txt", "2025-01-09\n")
    candled.ingest(MONDAY, *NEW_YORK, "--weekdays", "mon-fri", "--holidays", holidays)
    said = candled.ingest(TUESDAY, *NEW_YORK)["said"]
    assert "X no longer has holidays" in said
    assert "X now trades on all seven days" in said


def test_an_added_interval_gets_the_history_that_it_would_have_had(writer):
    ticks = (writer.folder / writer.generate("tape.csv", "--ticks=2000", "--days=40")).read_text()
    writer.ingest(ticks, *CHICAGO, "--intervals=5m")
    report = writer.ingest(ticks, "--intervals=65m,1w,1mo")
    assert "was built from finer ones" in report["said"]
    assert report["warnings"] == []
    writer.ingest(ticks, *CHICAGO, "--intervals=5m,65m,1w,1mo", "--db=whole.db")
    assert writer.bars() == writer.bars(db="whole.db")


def test_an_interval_that_nothing_nests_in_starts_now(writer):
    writer.ingest(MONDAY, "--intervals=1h")
    assert "90m bars start now" in writer.ingest(TUESDAY, "--intervals=90m")["said"]
    assert writer.bars("interval, day") == [
        ("1h", "2025-01-06"),
        ("1h", "2025-01-07"),
        ("90m", "2025-01-07"),
    ]


@pytest.mark.parametrize("command", [["ingest", "X.csv"], ["serve", "--listen=127.0.0.1:0"]])
@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--zone", "America/NewYork"),
        ("--zone", "America"),
        ("--zone", "localtime"),
        ("--zone", "../zoneinfo/UTC"),
        ("--input-zone", "CST"),
        ("--hours", "09:30"),
        ("--hours", "0930-1600"),
        ("--hours", "09:60-16:00"),
        ("--hours", "09:30-25:00"),
        ("--weekdays", "mon-fry"),
        ("--intervals", "0m"),
        ("--intervals", "25h"),
        ("--intervals", "2d"),
        ("--holidays", "absent.txt"),
    ],
)
def test_a_malformed_market_is_a_usage_error_that_names_the_value(candled, command, option, value):
    candled.write("X.csv", MONDAY)
    assert value in candled.run(*command, option, value, status=2).err
    assert not (candled.folder / "candled.db").exists()
