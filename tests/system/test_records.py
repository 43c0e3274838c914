"""Trades with sides, quotes and OHLC records, and the options that shape them."""

import pytest
from reading import T, first, refusal


@pytest.mark.parametrize(
    ("name", "buy", "sell"),
    [
        ("side", "BUY", "sell"),
        ("side", "B", "A"),
        ("buy/sell", "b", "s"),
        ("maker_side", "sell", "buy"),
        ("is_buyer_maker", "False", "true"),
    ],
)
def test_volume_is_split_by_the_takers_side(candled, name, buy, sell):
    candled.ingest(f"time,price,size,{name}\n{T},1,1,{buy}\n{T},1,2,{sell}\n{T},1,4,\n")
    assert candled.bars("buy_volume, sell_volume, volume", "1d") == [(1, 2, 7)]


@pytest.mark.parametrize(("quote", "price"), [("mid", 1.5), ("bid", 1), ("ask", 2)])
def test_a_quote_has_the_chosen_price_and_no_size(candled, quote, price):
    tick = first(candled, f"time,ask,bid,volume\n{T},2,1,9\n", f"--quote={quote}")
    assert (tick["price"], tick["size"]) == (price, 0)


def test_a_quote_that_lacks_the_chosen_price_is_empty(candled):
    report = candled.ingest(f"time,bid,ask\n{T},1,\n")
    assert report["empty"] == 1
    assert "no record gave a tick" in report["said"]


def records(count, step_s):
    rows = (f"{T - 1800 + i * step_s},2,4,1,3,5\n" for i in range(count))
    return "time,open,high,low,close,volume\n" + "".join(rows)


@pytest.mark.parametrize(
    ("text", "options", "intervals"),
    [
        (records(10, 60), [], {"1m", "1h", "1d"}),
        (records(10, 3600), [], {"1h", "1d"}),
        (records(2, 3600), ["--span=1h"], {"1h", "1d"}),
        ("date,open,high,low,close\n2025-01-06,2,4,1,3\n", [], {"1d"}),
    ],
)
def test_records_enter_no_interval_finer_than_their_span(candled, text, options, intervals):
    candled.ingest(text, *options)
    assert {interval for (interval,) in candled.bars("interval")} == intervals


def test_records_stamped_at_their_end_move_back_by_their_span(candled):
    assert "--span" in refusal(candled, records(1, 60), "--stamped=end")
    moved = first(candled, records(1, 60), "--stamped=end", "--span=1m")
    assert moved["time"] == "2025-01-06T13:59:00Z"


def test_a_high_below_the_low_is_rejected(candled):
    report = candled.ingest(records(2, 60) + f"{T},2,1,4,3,5\n", status=3)
    assert "below low" in report["first_rejects"][0]["reason"]


@pytest.mark.parametrize("column", ["kind", "3"])
def test_where_filters_by_name_or_position(candled, column):
    text = f"time,price,kind\n{T},1,a\n{T},2,b\n{T},3,cd\n"
    assert candled.ingest(text, f"--where={column}=a,c*")["filtered"] == 1
    assert candled.bars("open, close", "1d") == [(1, 3)]


def test_a_scaled_price_is_the_double_nearest_to_the_product(candled):
    candled.ingest(f"time,price\n{T},5853300\n", "--price-scale=0.0001")
    assert candled.bars("close", "1d") == [(585.33,)]


def test_a_zero_price_warns_and_positive_rejects_it(candled):
    text = f"time,price\n{T},1\n{T},0\n{T},2\n"
    assert "price of zero" in candled.ingest(text)["said"]
    assert candled.ingest(text, "--positive", "--db=other.db", status=3)["rejected"] == 1
