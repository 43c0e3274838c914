"""A file is known by its content, and counts once."""

import pytest
import reference


@pytest.fixture(params=[40, 9000], ids=["small", "several blocks"])
def ticks(request, rng):
    return sorted(reference.random_ticks(rng, request.param))


def text(ticks):
    return reference.HEADER + reference.as_csv(ticks)


def test_a_copy_and_a_prefix_change_nothing(candled, ticks):
    candled.ingest(text(ticks))
    for content in (text(ticks), text(ticks[:30])):
        assert candled.ingest(content, name="other.csv")["outcome"] == "known"
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


def test_a_file_that_grew_continues(candled, ticks):
    candled.ingest(text(ticks[:-15]))
    report = candled.ingest(text(ticks))
    assert (report["outcome"], report["accepted"]) == ("continued", 15)
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)
    assert candled.query("SELECT records, bytes FROM sources") == [(len(ticks), len(text(ticks)))]


def test_an_edited_file_is_refused_with_the_ways_out(candled, ticks):
    candled.ingest(text(ticks))
    edited = text(ticks[:20] + ticks[21:])
    said = candled.ingest(edited, status=1)["said"]
    assert "--replace" in said
    assert "--add" in said
    assert candled.ticks() == len(ticks)
    candled.ingest(edited, "--add")
    assert candled.ticks() == 2 * len(ticks) - 1


def test_a_last_line_that_grew_is_a_difference(candled):
    candled.ingest("time,price\n1736121600,1\n1736121601,1")
    assert (
        "differs" in candled.ingest("time,price\n1736121600,1\n1736121601,15\n", status=1)["said"]
    )


def test_other_options_on_a_known_file_are_refused(candled, ticks):
    candled.ingest(text(ticks))
    assert "other options" in candled.ingest(text(ticks), "--price-scale", "10", status=1)["said"]


def test_known_content_keeps_its_first_symbol(candled):
    candled.ingest("time,price\n1736121600,1\n", name="AAPL.csv")
    candled.ingest("time,price\n1736121600,1\n1736121601,2\n", name="AAPL (1).csv")
    assert candled.bars("symbol, count", "1d") == [("AAPL", 2)]


def test_the_same_content_under_another_symbol_is_another_file(candled):
    for symbol in "AB":
        candled.ingest("time,price\n1736121600,1\n", "--symbol", symbol)
    assert candled.bars("symbol, count", "1d") == [("A", 1), ("B", 1)]


def test_overlapping_trades_are_added_with_a_warning(candled, ticks):
    candled.ingest(text(ticks[::2]), name="first.csv")
    assert "overlaps first.csv" in candled.ingest(text(ticks[1::2]))["said"]
    assert candled.ticks() == len(ticks)


def test_overlapping_ohlc_records_are_refused(candled):
    lines = [f"{1736121600 + 60 * i},1,2,1,2,5\n" for i in range(40)]
    candled.ingest("".join(lines[:20]), "--symbol", "S", name="first.csv")
    said = candled.ingest("".join(lines[19:]), "--symbol", "S", status=1)["said"]
    assert "first.csv" in said
    assert "2025-01-06" in said
    candled.ingest("".join(lines[20:]), "--symbol", "S")
    assert candled.ticks() == 40
