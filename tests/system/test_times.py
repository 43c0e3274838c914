"""Times in their many spellings, and the guesses that a file must settle."""

import pytest
from reading import ISO, first, refusal


def ticks(*times, header="time"):
    return f"{header},price\n" + "".join(f"{time},1\n" for time in times)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ticks("06/01/2025 14:30", "13/01/2025 14:30"), []),
        (ticks("01/06/2025 14:30", "01/13/2025 14:30"), []),
        (ticks("06/01/2025 14:30"), ["--dates=dmy"]),
        (ticks("2025-01-06 09:30"), ["--input-zone=America/New_York"]),
        (ticks("2025-01-06 09:30"), ["--zone=America/New_York"]),
        (ticks("2025-01-06 14:30", header="Gmt time"), ["--zone=Asia/Tokyo"]),
        (ticks("2025-01-06 14:30", header="Time (UTC+0)"), ["--zone=Asia/Tokyo"]),
        (ticks("25/01/06 14h30"), ["--time-format=%y/%m/%d %Hh%M"]),
        (ticks("2025-01-06 09:30 EST"), ["--time-format=%F %R %Z", "--input-zone=-05:00"]),
        (ticks("52200000"), ["--date=2025-01-06", "--time-unit=ms"]),
        (ticks("14:30:00"), ["--date=2025-01-06"]),
        (ticks("45663,14:30", header="date,time"), []),
        (ticks("20250106,52200", header="date,time"), ["--time-unit=s"]),
        (ticks("20250106,143000", "20250107,500", header="date,time"), []),
    ],
)
def test_the_file_or_an_option_settles_the_time(candled, text, options):
    assert first(candled, text, *options)["time"] == ISO


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (ticks("06/01/2025 14:30"), "--dates"),
        (ticks("25/01/13 10:00", "25/01/14 10:00"), "--time-format"),
        (ticks("1.70027E+12"), "lost digits"),
        (ticks("52200000"), "--time-unit"),
        (ticks("45663.6"), "spreadsheet"),
        (ticks("14:30:00"), "--date"),
        (ticks("2025-01"), "--time-format"),
        (ticks("2025-01-06 09:30:00 CST"), "%Z"),
        (ticks("20250106,34200", "20250106,34275", header="date,time"), "--time-unit"),
        (ticks("20250106,34200000", header="date,time"), "--time-unit"),
        (ticks("2025-01-06,1899-12-30 14:30", header="date,time"), "--time-format"),
        (ticks("2025-01-06 09:30", header="Time (EET)"), "--input-zone"),
        (ticks("2025-01-06 09:30", header="Date Time (UTC+8)"), "--input-zone"),
        (ticks("2025-01-06 09:30", header="Europe/Berlin"), "--input-zone"),
        (ticks("2025-01-06 09:30,EST", header="Time,Time Zone"), "--input-zone"),
        ("Time zone: US/Eastern\n" + ticks("2025-01-06 09:30"), "--input-zone"),
    ],
)
def test_a_time_in_doubt_is_refused_with_the_option(candled, text, advice):
    assert advice in refusal(candled, text)


def test_the_date_that_settles_the_order_may_come_late(candled):
    report = candled.ingest(ticks(*["06/01/2025 14:30"] * 20000, "13/01/2025 14:30"))
    assert (report["first_day"], report["last_day"]) == ("2025-01-06", "2025-01-13")
