"""Columns get their roles from their names, and what could be read two ways is refused."""

import pytest
from reading import ISO, T, first, inspect, pick, refusal

TRADE = {"time": ISO, "price": 12.5, "size": 3}


def test_a_repeated_header_is_not_a_record(candled):
    report = candled.ingest(f"time,price,size\n{T},1,1\ntime,price,size\n{T},2,1\n")
    assert (report["accepted"], report["rejected"]) == (2, 0)


@pytest.mark.parametrize("bad", [",1", "A,1,1"])
def test_a_bad_first_tick_does_not_shape_a_connection(candled, bad):
    reply = candled.serve().send(f"time,symbol,price\n{T},{bad}\n{T},A,1\n")
    assert "accepted=1 rejected=1" in reply


def rows(*values):
    return "".join(f"{T + i},{value}\n" for i, value in enumerate(values))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (rows("1.0301,1.0303", "1.0302,1.0305"), "--columns time,bid,ask"),
        (rows("100,24.31", "5,24.32", "70,24.3", "1,24.35"), "--columns time,size,price"),
        (rows("1,2,3,4,5,6,7"), "--columns"),
        (rows("1,4,2,3,50"), "--columns"),
        ("time,close,close\n" + rows("1,2"), "--columns"),
        ("time,price,size\n" + rows("12,5,3", "12,6,3"), "--columns"),
        ("time,price,Name\n" + rows("1,AAA", "90,BBB"), "symbol=Name"),
        ("time,action,price,size\n" + rows("A,1,1", "T,2,1"), "--where 'action=T'"),
        ("time,price,size\n" + rows("1,1") + "time,size,price\n" + rows("1,1"), "another order"),
    ],
)
def test_what_could_be_read_two_ways_is_refused_with_the_option(candled, text, advice):
    assert advice in refusal(candled, text)


@pytest.mark.parametrize(
    ("text", "option", "wanted"),
    [
        ("time,price,Name\n" + rows("1,A", "9,B"), "--columns=symbol=Name", {"symbol": "A"}),
        ("time,price,Name\n" + rows("1,A", "9,B"), "--symbol=Z", {"symbol": "Z"}),
        ("time,price,size\n" + rows("12.5,3,0"), "--columns=time,price,size", TRADE),
        (rows("3,x,12.5"), "--columns=time,size,-,price", TRADE),
    ],
)
def test_options_settle_what_was_refused(candled, text, option, wanted):
    assert pick(first(candled, text, option), wanted) == wanted


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("time,price,lots\n" + rows("1,1"), "volume=lots"),
        ("time,price,Volume USD\n" + rows("1,1"), "volume=Volume USD"),
        ("time,price,Code\n" + rows("1,A", "2,A"), "symbol=Code"),
        ("time,price\n" + rows("5990250000000"), "--price-scale"),
        ("time,price\n" + rows("110'165"), "32nds"),
        ("time,bid,ask\n" + rows("5,0"), "--positive"),
        ("close_time,open,high,low,close\n" + rows("2,4,1,3"), "--stamped end"),
        ("date,price\n2025-01-06,1\n", "no time"),
    ],
)
def test_what_is_only_odd_is_read_with_a_warning(candled, text, advice):
    assert advice in inspect(candled, text)["said"]
