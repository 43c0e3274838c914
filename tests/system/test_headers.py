"""Columns get their roles from their names, and what could be read two ways is refused."""

import pytest
from reading import ISO, T, first, inspect, pick, refusal

TRADE = {"time": ISO, "price": 12.5, "size": 3}
RECORD = {"open": 2, "high": 4, "low": 1, "close": 3, "volume": 50}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("<DATE>,<TIME>,<LAST>,<VOL>", "20250106,143000,12.5,3"),
        ("timestamp_utc,Price (USD),qty", f"{T},12.5,3"),
        ("amount,PRICE,local_timestamp,timestamp", f"3,12.5,{T + 9},{T}"),
        ("ts_recv,ts_event,price,size", f"{T + 9},{T},12.5,3"),
        ("time,price,quote_qty,qty", f"{T},12.5,37.5,3"),
        ("time,Last,Volume,Last Size", f"{T},12.5,9000,3"),
        ("time,time_msc,price,size", f"{T + 9},{T}000,12.5,3"),
        (",time,price,size", f"0,{T},12.5,3"),
        ("when,price,size", f"{T},12.5,3"),
        ("price,size,Exec Time", f"12.5,3,{T}"),
        ("Date et heure,Cours,Quantité", "2025-01-06 14:30,12.5,3"),
        ("Time (ISO-8601),price,size", "2025-01-06T14:30,12.5,3"),
        ("Date,Clock,price,size", "2025-01-06,14:30:00,12.5,3"),
        ("Session,Time,price,size", "2025-01-06,14:30:00,12.5,3"),
        ("Datum,Uhrzeit,Kurs,Stück", "2025-01-06,14:30:00,12.5,3"),
        ("时间,成交价,成交量(手)", f"{T},12.5,3"),
        ("time,symbol,price,size", f"{T},,12.5,3\n{T},,12.5,3"),
    ],
)
def test_a_trade_is_found_under_common_names(candled, header, row):
    assert pick(first(candled, f"{header}\n{row}\n"), TRADE) == TRADE


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Date,Open,High,Low,Close,Adj Close,Volume", "2,4,1,3,2.9,50"),
        ("Date,Close/Last,Volume,Open,High,Low", "3,50,2,4,1"),
        ("Date,Price,Open,High,Low,Vol.,Change %", "3,2,4,1,50,1%"),
        ("Date,1. open,2. high,3. low,4. close,5. volume", "2,4,1,3,50"),
        ("Dates,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME", "2,4,1,3,50"),
        ("Date,Open,High,Low,Close Close adjusted for splits.,Volume", "2,4,1,3,50"),
        ("Date,Open,High,Low,Close,Volume_(Currency),Volume_(BTC)", "2,4,1,3,150,50"),
        ("date,symbol,open,high,low,close,Volume BTC,Volume ETH", "ETH/BTC,2,4,1,3,150,50"),
        ("<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>", "2,4,1,3,50,0"),
        ("<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>", "2,4,1,3,7,50"),
        ("Date,Ouverture,Plus haut,Plus bas,Clôture,Volume", "2,4,1,3,50"),
        ("Prices of X\n\nDate,Open,High,Low,Close,Volume", "2,4,1,3,50"),
        ("Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDate,,,,,", "3,4,1,2,50"),
        ("Date,Open,High,Low,Close,Volume\n,72.T,72.T,72.T,72.T,72.T", "2,4,1,3,50"),
    ],
)
def test_an_ohlc_record_is_found_under_common_names(candled, header, values):
    assert pick(first(candled, f"{header}\n2025-01-06,{values}\n"), RECORD) == RECORD


def test_a_records_opening_time_beats_its_timestamp(candled):
    text = f"timestamp,timeOpen,open,high,low,close\n{T + 59},{T},2,4,1,3\n"
    assert first(candled, text)["time"] == ISO


def test_an_empty_last_price_yields_to_bid_and_ask(candled):
    assert first(candled, f"time,bid,ask,last\n{T},1,2,\n{T},1,2,0\n")["price"] == 1.5


def test_a_base_volume_of_zero_never_yields_to_the_quote_currency(candled):
    assert first(candled, f"time,price,Volume BTC,Volume USD\n{T},2,0,9\n")["size"] == 0


@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        (f"{T},12.5,3", TRADE),
        (f"{T},AAA,12.5,3", {**TRADE, "symbol": "AAA"}),
        (f"{T},2,4,1,3,50", RECORD),
        ("2025.01.06,14:30,2,4,1,3,50", {**RECORD, "time": ISO}),
    ],
)
def test_four_layouts_need_no_header(candled, row, wanted):
    assert pick(first(candled, row + "\n"), wanted) == wanted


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
        (f"time,open,high,low,close\n{T},2,4,1,3\n{T},20,40,10,30\n", "share a time"),
    ],
)
def test_what_is_only_odd_is_read_with_a_warning(candled, text, advice):
    assert advice in inspect(candled, text)["said"]
