"""OHLC records that say how many trades they hold, their turnover and the takers' buys."""

import pytest

DAY = 1736121600
TOTALS = "count, volume, notional, buy_volume, sell_volume"


def kline(hour, count=7, volume=10, turnover=25, bought=4):
    start = (DAY + 3600 * hour) * 1000
    return f"{start},2,4,1,3,{volume},{start + 3599999},{turnover},{count},{bought},0,0\n"


def ingest(candled, text, *args, **options):
    return candled.ingest(text, *args, **{"name": "AB-1h-2025-01.csv", **options})


def test_klines_keep_their_totals_and_take_their_length_from_the_name(candled):
    report = ingest(candled, kline(0) + kline(1) + kline(2, 0, 0, 0, 0))
    assert (report["accepted"], report["empty"], report["assumed"]["span"]) == (2, 1, "1h")
    assert candled.bars(TOTALS, "1d") == [(14, 20, 50, 8, 12)]
    assert candled.bars(interval="1m") == []


def test_a_record_outside_the_session_counts_once(candled):
    report = ingest(candled, kline(0) + kline(10), "--hours=09:00-17:00")
    assert (report["accepted"], report["outside"]) == (1, 1)


@pytest.mark.parametrize("bad", [{"bought": 11}, {"count": 1.5}])
def test_impossible_totals_reject_the_record(candled, bad):
    assert ingest(candled, kline(0) + kline(1, **bad), status=3)["rejected"] == 1


def test_a_turnover_in_other_units_is_not_the_notional(candled):
    ingest(candled, kline(0, turnover=9000))
    assert candled.bars("vwap", "1d") == [(pytest.approx(8 / 3),)]


def test_klines_that_overlap_are_refused(candled):
    ingest(candled, kline(0) + kline(1) + kline(2))
    ingest(candled, kline(1) + kline(2) + kline(3), name="AB-1h-later.csv", status=1)
    assert candled.ticks() == 21


@pytest.mark.parametrize(("size", "status"), [(10, 0), (1, 1)])
def test_fewer_trades_replace_klines_if_they_have_the_volume(candled, size, status):
    ingest(candled, kline(0))
    candled.ingest(f"time,price,size\n{DAY},3,{size}\n", "--replace", name="AB.csv", status=status)


@pytest.mark.parametrize("interval", ["1h", "1d"])
@pytest.mark.parametrize("market", [[], ["--zone=America/New_York", "--hours=09:30-16:00"]])
def test_printed_bars_read_back_whole(candled, interval, market):
    path = candled.generate("t.csv", "--ticks=500", "--style=exchange", "--symbols=1", "--days=2")
    candled.run("ingest", *market, path)
    [(symbol,)] = candled.query("SELECT DISTINCT symbol FROM bars")
    printed = candled.run("bars", symbol, "--interval", interval, "--output=csv", "--fill").out
    candled.ingest(printed, "--db=copy.db", *market)
    columns = f"symbol, start_s, open, high, low, close, {TOTALS}"
    assert candled.bars(columns, interval, "copy.db") == candled.bars(columns, interval)
    assert candled.bars(interval="1m", db="copy.db") == []
