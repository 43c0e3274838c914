"""JSON lines and line protocol, from files and over TCP."""

import json

import pytest
from reading import ISO, T, first, pick, refusal

TRADE = {"time": ISO, "symbol": "A B", "price": 12.5, "size": 3}
FEEDS = {
    "json": f'{{"event":"hello"}}\n{{"time":{T},"symbol":"A B","price":12.5,"size":3}}\n',
    "line": f"news headline=1\ntrades,symbol=A\\ B price=12.5,size=3i {T}000000000\n",
}


@pytest.mark.parametrize(
    "line",
    [
        f'{{"time":"{ISO}","ticker":"A\\u0020B","price":"12.5","qty":"3"}}',
        f'{{"hd":{{"ts_event":"{T}000000000"}},"symbol":"A B","price":1.25e1,"size":3}}',
        f'{{"sym":"A B","p":12.5,"s":3,"q":77,"t":{T}000}}',
        f'{{"T":"t","S":"A B","p":12.5,"s":3,"t":"{ISO}"}}',
        f'{{"data":[{{"T":{T}000,"s":"A B","S":"Buy","v":"3","p":"12.5"}}]}}',
        f'{{"time":{T},"symbol":"A B","price":12.5,"size":3,"side":"east"}}',
        f'A\\ B price=12.5,size=3u,note="x, \\"y\\"" {T}000',
        f"# a comment\n\u00a0 \ntrades,symbol=A\\ B price=12.5,amount=3 {T}",
    ],
)
def test_a_tick_is_recognised_from_its_keys(candled, line):
    assert pick(first(candled, line + "\n"), TRADE) == TRADE


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        (f'{{"d":{{"when":{T},"x":12.5}}}}', "time=T|d.when,price=d.x"),
        (f"[{T},3,12.5]", "time=0,price=2"),
    ],
)
def test_columns_name_nested_keys_and_places_in_arrays(candled, line, columns):
    assert first(candled, line + "\n", f"--columns={columns}")["price"] == 12.5


@pytest.mark.parametrize("feed", FEEDS)
def test_other_events_in_a_file_are_filtered(candled, feed):
    report = candled.ingest(FEEDS[feed])
    assert (report["accepted"], report["filtered"]) == (1, 1)


@pytest.mark.parametrize("feed", FEEDS)
def test_a_feed_over_tcp_needs_no_options(candled, feed):
    reply = candled.serve().send(FEEDS[feed])
    assert "accepted=1 rejected=0" in reply
    assert "filtered=1" in reply
    assert candled.bars("symbol, close, volume", "1d") == [("A B", 12.5, 3)]


def test_a_broken_line_spoils_only_itself(candled):
    tick = f'{{"time":{T},"price":1}}'
    report = candled.ingest(f"{tick}\n{tick[:-1]}\n{tick}{tick}\n{tick}\n{tick}\n", status=3)
    assert (report["accepted"], report["rejected"]) == (3, 2)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (f'{{"t":1500000000,"T":{T},"p":1}}\n', "--columns"),
        (f'{{"time": {T},\n  "price": 1\n}}\n', "jq -c"),
        ("trades price=1\n", "time is missing"),
    ],
)
def test_keyed_input_in_doubt_is_refused_with_advice(candled, text, advice):
    assert advice in refusal(candled, text)


def test_a_last_line_of_no_break_spaces_is_blank(candled):
    report = candled.ingest(f"A price=1 {T}\n\u00a0  ", "--format=line")
    assert (report["accepted"], report["rejected"]) == (1, 0)


def binance_event(number, **changes):
    data = {"e": "trade", "s": "AB"[number % 2], "t": number, "p": f"{number}.50", "q": "2.00"}
    data |= {"T": T * 1000 + number, "m": number % 3 == 0, **changes}
    return json.dumps({"stream": "trades", "data": data})


def test_lines_of_one_shape_are_scanned_and_the_others_are_judged_one_by_one(candled):
    others = [
        binance_event(500, e="kline"),
        binance_event(501, s="\u00c4"),
        binance_event(502).replace('"trades"', '"tra"des"'),
        binance_event(503).replace('"t": 503', '"t": 0503'),
    ]
    lines = ['{"result": null}', *map(binance_event, range(1, 201)), *others]
    report = candled.ingest("\r\n".join(lines) + "\r\n", "--preset=binance-stream", status=3)
    verdicts = {"accepted": 201, "filtered": 2, "rejected": 2, "handed_back": 5}
    assert pick(report, verdicts) == verdicts
    assert candled.bars("symbol, open, close, volume, buy_volume", "1d") == [
        ("A", 2.5, 200.5, 200, 134),
        ("B", 1.5, 199.5, 200, 134),
        ("\u00c4", 501.5, 501.5, 2, 0),
    ]


def test_a_symbol_keeps_its_plain_name_for_its_first_venue_though_another_is_scanned(candled):
    trades = [("OKX", "A"), ("KRAKEN", "B"), *[("OKX", "B")] * 200]
    text = "".join(
        f'trades-{venue},symbol={symbol},side=buy price=1.5,amount=2,id="{number}" {T}000000000\n'
        for number, (venue, symbol) in enumerate(trades, 1)
    )
    assert candled.ingest(text, "--preset=cryptofeed")["handed_back"] == 1
    assert candled.bars("symbol, count", "1d") == [("A", 1), ("B", 1), ("OKX:B", 200)]


def test_the_type_of_a_field_is_no_part_of_a_symbol(candled):
    text = "".join(f"trades symbol={name},price=1 {T}\n" for name in ["A", "A1i"] * 200)
    candled.ingest(text)
    assert candled.bars("symbol, count", "1d") == [("A", 200), ("A1", 200)]
