"""JSON lines and line protocol, from files and over TCP."""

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
