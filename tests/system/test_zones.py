"""Days, sessions and local times agree with Python's zoneinfo round every clock change."""

import functools
import os
import re
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from calendars import COLUMNS, DAY, DAY_S, SECOND_NS, Market, as_csv, as_json, priced

ZONES = [
    "Africa/Cairo",  # Changes at 24:00, and had four in 2010.
    "Africa/Casablanca",  # Follows Ramadan.
    "America/Asuncion",  # Skips midnight.
    "America/Caracas",  # Moved by half an hour, and back.
    "America/Havana",  # Repeats midnight.
    "America/New_York",
    "America/Nuuk",  # Its rule has a negative hour.
    "America/Santiago",
    "America/Sao_Paulo",
    "America/St_Johns",  # Changed at 00:01, back into the day before.
    "Antarctica/Casey",  # By three hours.
    "Antarctica/Troll",  # By two hours.
    "Asia/Gaza",  # Its rule has an hour of 50.
    "Asia/Jerusalem",
    "Asia/Kathmandu",  # +05:45, with no change.
    "Asia/Pyongyang",
    "Asia/Tehran",
    "Australia/Lord_Howe",  # By half an hour.
    "Europe/Dublin",  # Its winter is the exception.
    "Europe/Moscow",
    "Pacific/Apia",  # Skipped 2011-12-30.
    "Pacific/Chatham",  # +12:45.
    "Pacific/Kiritimati",  # Skipped 1994-12-31.
    "Pacific/Kwajalein",  # Skipped 1993-08-21.
]

# candled rejects ticks from the future, so the years to come need its clock set forward.
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
FIRST_S = int(datetime(1990, 1, 1, tzinfo=timezone.utc).timestamp())
END_S = int(datetime(2038, 1, 1, tzinfo=timezone.utc).timestamp())
REACH_S = END_S if FAKETIME else min(END_S, int(time.time()) - 7 * DAY_S)
EPOCH = datetime(1970, 1, 1)


@pytest.fixture(autouse=True)
def late_clock(monkeypatch):
    if FAKETIME:
        monkeypatch.setenv("LD_PRELOAD", str(FAKETIME))
        monkeypatch.setenv("FAKETIME", "+20y")
        monkeypatch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        sanitizer = os.environ.get("ASAN_OPTIONS", "")
        monkeypatch.setenv("ASAN_OPTIONS", f"{sanitizer}:verify_asan_link_order=0")


def offset_s(zone, time_s):
    return int(datetime.fromtimestamp(time_s, ZoneInfo(zone)).utcoffset().total_seconds())


@functools.cache
def changes(zone):
    """The first second of each new offset."""
    found = []
    days = range(FIRST_S, REACH_S + 1, DAY_S)
    offsets = [offset_s(zone, day_s) for day_s in days]
    for low, before, after in zip(days, offsets, offsets[1:], strict=False):
        high = low + DAY_S
        while before != after and high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if offset_s(zone, middle) == before else (low, middle)
        found += [high] * (before != after)
    return found


def moments(zone, rng):
    """Every change, and a few ordinary times for the zones that have none."""
    return changes(zone) + [rng.randrange(FIRST_S + 7 * DAY_S, REACH_S) for _ in range(3)]


def times_round(market, moment_s, rng):
    """Both sides of the change and of each nearby open and close, and some times between."""
    day = market.local_date(moment_s)
    edges = {moment_s, *(edge for n in (-1, 0, 1) for edge in market.usual(day + n * DAY))}
    times = [edge * SECOND_NS - before for edge in sorted(edges) for before in (0, 1)]
    for reach_s in (3600, 3600, 7200, 7200, DAY_S, DAY_S):
        times.append(moment_s * SECOND_NS + rng.randrange(-reach_s, reach_s) * SECOND_NS)
    return times


def assert_cut_alike(candled, market, intervals, rng):
    times = [t for moment in moments(market.zone, rng) for t in times_round(market, moment, rng)]
    ticks = priced(times, rng)
    expected = market.bars(ticks, intervals)
    options = [*market.options(candled), "--intervals", ",".join(intervals)]
    for db, text, handed_back in ("scan", as_csv(ticks), 0), ("json", as_json(ticks), len(ticks)):
        report = candled.ingest(text, "--db", db, *options)
        assert report["handed_back"] == handed_back
        assert report["accepted"] + report["outside"] == len(ticks)
        for interval in intervals:
            assert candled.bars(COLUMNS, interval, db=db) == expected[interval], options


def test_the_changes_reach_2037():
    if not FAKETIME:
        pytest.skip("libfaketime is not installed, so only past clock changes are tested")
    assert len(changes("America/New_York")) == 2 * (2037 - 1990 + 1)


@pytest.mark.parametrize("zone", ZONES)
def test_whole_days_and_their_bars_are_cut_as_zoneinfo_says(candled, rng, zone):
    assert_cut_alike(candled, Market(zone), [rng.choice(["1h", "4h", "90m"]), "1d", "1w"], rng)


@pytest.mark.parametrize("zone", ZONES)
def test_sessions_with_an_edge_at_the_change_are_cut_as_zoneinfo_says(candled, rng, zone):
    moment_s = rng.choice(moments(zone, rng))
    edge = ((moment_s + offset_s(zone, moment_s - 1)) // 60 + rng.choice([-15, 0, 15])) % 1440
    other = (edge + rng.choice([0, 390, 1380])) % 1440
    opens, closes = rng.sample([edge, other], 2)
    market = Market(zone, opens, closes or 1440, closing_print=rng.random() < 0.5)
    assert_cut_alike(candled, market, [rng.choice(["30m", "65m", "2h"]), "1d"], rng)


def local_times_round(zone, moment_s, rng):
    """Both sides of each end of the repeated or skipped stretch, and times in and near it."""
    low, high = sorted(moment_s + offset_s(zone, moment_s - before) for before in (0, 1))
    seconds = [low - 1, low, high - 1, high, rng.randint(low, high)]
    seconds += [rng.randrange(low - 7200, high + 7200) for _ in range(4)]
    return [EPOCH + timedelta(seconds=second) for second in seconds]


@pytest.mark.parametrize("zone", ZONES)
def test_local_times_are_read_as_zoneinfo_says(candled, rng, zone):
    times = [t for moment in moments(zone, rng) for t in local_times_round(zone, moment, rng)]
    written, instants, repeated, skipped = [], [], 0, 0
    for local, *trade in priced(times, rng):
        first, second = (local.replace(tzinfo=ZoneInfo(zone), fold=n).timestamp() for n in (0, 1))
        repeated += first < second
        skipped += first > second
        written.append((str(local), *trade))
        instants.append((int(first) * SECOND_NS, *trade))
    expected = [bar[1:] for bar in Market().bars(instants, ["1s"])["1s"]]

    # The scan leaves what needs a warning to the general reader.
    for db, text, option, handed_back in [
        ("scan", as_csv(written), "--zone", repeated + skipped),
        ("input", as_csv(written), "--input-zone", repeated + skipped),
        ("json", as_json(written), rng.choice(["--zone", "--input-zone"]), len(written)),
    ]:
        report = candled.ingest(text, "--db", db, option, zone, "--intervals", "1s")
        assert [bar[1:] for bar in candled.bars(COLUMNS, db=db)] == expected
        assert report["handed_back"] == handed_back
        counted = re.findall(r"(\d+) local times occur twice.* (\d+) do not exist", report["said"])
        assert counted == [(str(repeated), str(skipped))] * (repeated + skipped > 0)


def test_a_zone_may_be_a_fixed_offset(candled):
    candled.ingest(as_csv([("2025-03-09 12:00:00", 1, 1)]), "--zone", "-05:00")
    assert candled.bars("time, end_s - start_s", "1d") == [("2025-03-09T05:00:00Z", DAY_S)]


def test_offsets_with_odd_seconds_cut_days_to_the_second(candled, rng):
    market = Market("America/New_York")
    change_s = int(datetime(1883, 11, 18, 17, tzinfo=timezone.utc).timestamp())
    ticks = priced(times_round(market, change_s, rng), rng)
    candled.ingest(as_csv(ticks), "--zone", market.zone, "--time-unit=ns", "--intervals=1h,1d")
    for interval, expected in market.bars(ticks, ["1h", "1d"]).items():
        assert candled.bars(COLUMNS, interval) == expected
