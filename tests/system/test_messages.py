"""JSON messages that hold many trades, whole documents, and the choice of keys."""

import gzip
import json

import pytest
from reading import T, refusal
from web import Web


def trade(number, **more):
    return {"time": T + number // 2, "price": 10 + number, "size": 1, "id": number, **more}


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def message(*numbers, symbol="A"):
    return {"time": T + 9999, "id": 1, "data": [trade(n) for n in numbers], "symbol": symbol}


def test_each_trade_of_a_message_has_a_verdict_and_the_keys_around_it(candled):
    mixed = {"data": [trade(3), trade(4, price="x"), trade(5, price=None)], "symbol": "B"}
    report = candled.ingest(lines({"op": "hi"}, message(0, 1, 2), mixed, message()), status=3)
    assert [report[key] for key in ("accepted", "rejected", "empty", "filtered")] == [4, 1, 1, 2]
    assert candled.query("SELECT line FROM rejects") == [(3,)]
    assert candled.bars("symbol, start_s, open, close", "1m") == [
        ("A", T, 10, 12),
        ("B", T, 13, 13),
    ]


def test_a_key_of_an_outer_array_applies_to_its_own_trades(candled):
    events = [{"trades": [trade(n), trade(n + 1)], "kind": k} for n, k in enumerate("aba")]
    report = candled.ingest(lines({"events": events}), "--where=events.0.kind!=b")
    assert (report["accepted"], report["filtered"]) == (4, 2)


@pytest.mark.parametrize("numbers", [(3, 2, 1, 0), (1, 0), (0, 1), (0, 1, 2, 3)])
def test_ties_in_a_message_follow_its_direction(candled, numbers):
    candled.ingest(lines(message(*numbers)))
    assert candled.bars("open, close", "1d") == [(10, 10 + max(numbers))]


def test_trades_of_messages_are_deduplicated_one_by_one(candled):
    report = candled.ingest(lines(message(0, 1, 2), message(3, 2, 1)), "--dedup")
    assert (report["accepted"], report["duplicate"]) == (4, 2)


def test_trades_in_another_place_are_rejected_with_advice(candled):
    text = lines({"snapshot": [trade(0), trade(1)]}, trade(2), trade(3))
    assert "snapshot.0.price" in candled.ingest(text, status=3)["said"]
    columns = ",".join(f"{key}={key}|snapshot.0.{key}" for key in ("time", "price", "size"))
    assert candled.ingest(text, "--columns", columns, "--db=other.db")["accepted"] == 4


@pytest.mark.parametrize("options", [[], ["--columns=price=0.price", "--where=0.id!=9"]])
def test_the_keys_of_a_list_need_no_index(candled, options):
    candled.ingest(lines([trade(0), trade(1)], [trade(2)]) + "pong\n", *options)
    assert candled.bars("count, volume", "1d") == [(3, 3)]


def test_the_levels_of_a_book_are_not_quotes(candled):
    book = {"time": T, "bids": [[2, 1], [1, 1]], "asks": [[4, 1], [9, 1]]}
    candled.ingest(lines(book), "--columns=bid=bids.0.0,ask=asks.0.0")
    assert candled.bars("count, close", "1d") == [(1, 3)]


def test_a_named_stream_counts_lines_also_after_a_restart(candled):
    text = lines(message(0, 1, 2), message(3, 4))
    for content, accepted in [(text, 5), (text + lines(message(5, 6)), 2)]:
        daemon = candled.serve()
        path = candled.write("feed.jsonl", content)
        said = candled.run("send", "--to", daemon.address, "--stream=s", path).out
        assert f"accepted={accepted} " in said
        assert f"records={len(content.splitlines())} " in said
        daemon.stop()
    assert candled.ticks() == 7


def test_a_live_trade_that_cannot_be_stored_is_rejected_alone(candled):
    huge = [trade(n, size=4e18) for n in (0, 0, 1, 2)]
    text = lines({"symbol": "A", "data": [*huge, trade(3)]})
    reply = candled.serve().send("#candled dedup\n" + text)
    assert "accepted=3 rejected=1 duplicate=1" in reply
    assert candled.bars("count, close", "1d") == [(3, 13)]


@pytest.mark.parametrize("count", [3, 20000])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("way", ["file", "gzip", "pipe", "http", "send"])
def test_a_document_is_read_whole_and_a_cut_one_is_refused(candled, way, indent, count):
    trades = [trade(n, symbol="A", note='],"\\') for n in range(count)]
    whole = json.dumps(trades, indent=indent).encode()
    web = Web(candled) if way in ("http", "send") else None

    def give(text, is_whole):
        status = 0 if is_whole else 1
        if way == "http":
            return web.write(text, 200 if is_whole else 400, "/ticks").text
        path = candled.write("X.json", gzip.compress(text) if way == "gzip" else text)
        if way == "send":
            return candled.run("send", "--to", web.address, "--stream=s", path, status=status).said
        return candled.run("ingest", "-" if way == "pipe" else path, stdin=text, status=status).said

    assert "cut off" in give(whole[:-1], False)
    give(whole, True)
    assert candled.bars("count, open, close", "1d") == [(count, 10, 9 + count)]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("options", [[], ["--columns=time,open,high,low,close,volume"]])
def test_rows_of_a_document_are_columns_without_a_header(candled, indent, options):
    rows = [[T + 60 * n, 2, 4, 1, 3, 5] for n in range(12)]
    assert candled.ingest(json.dumps(rows, indent=indent), *options)["assumed"]["span"] == "1m"
    assert candled.bars("open, high, low, close, volume", "1d") == [(2, 4, 1, 3, 60)]


def test_a_damaged_document_is_not_misread(candled):
    assert "stray" in refusal(candled, f'[\n{{"time":{T},"price":1}}}}\n]')
    assert "not one whole" in refusal(candled, f'[\n{{"time":{T},"price":1\n2}}\n]')


def test_pythons_nan_is_no_value(candled):
    nan = float("nan")
    text = lines(trade(0, size=nan, symbol='"NaN'), trade(1, price=nan), trade(2, price=1e999))
    report = candled.ingest(text, status=3)
    assert [report[key] for key in ("accepted", "empty", "rejected")] == [1, 1, 1]
    assert report["symbols"] == ['"NaN']


@pytest.mark.parametrize("live", [False, True])
def test_keys_come_from_the_records_that_where_keeps(candled, live):
    text = lines({"k": "book", "timestamp": T, "price": 1}, trade(0, k="t"))
    if live:
        candled.serve("--symbol=X", "--where=k=t").send(text)
    else:
        candled.ingest(text, "--where=k=t")
    assert candled.bars("close", "1d") == [(10,)]


@pytest.mark.parametrize("count", [3, 150])
def test_a_connection_of_which_where_keeps_nothing_is_not_refused(candled, count):
    reply = candled.serve("--symbol=X", "--where=id=x").send(lines(*map(trade, range(count))))
    assert f"filtered={count} " in reply


def test_a_record_without_the_chosen_size_is_read_by_another(candled):
    candled.ingest(f"A price=1,amount=2 {T}\nA price=1,qty=3 {T}\nA price=1,sz=4 {T}\n")
    assert candled.bars("volume", "1d") == [(9,)]
