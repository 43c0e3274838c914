"""What makes two trades the same: ids, their kinds and their venues."""

import json
import uuid

import pytest
from format1 import DAY_S, HEADER, T, archive, events, ticks

TRADES = ["--preset=binance-trades", "--symbol=A"]
TARDIS = "exchange,symbol,timestamp,local_timestamp,id,side,price,amount\n"


def take(candled, text, *options, status=0):
    name = f"{len(list(candled.folder.iterdir()))}.csv"
    return candled.ingest(text, *options, name=name, status=status)


def counts(report):
    return report["accepted"], report["duplicate"]


def on_venues(*rows):
    """All at one time. A row is a venue, an id and a price."""
    lines = (f"{T},A,{price},1,{number},{venue}\n" for venue, number, price in rows)
    return "time,symbol,price,size,id,exchange\n" + "".join(lines)


def cryptofeed(venue, n, symbol="A"):
    fields = f'price={n + 1},amount=1,id="{n}",timestamp={T + n}.0'
    return f"trades-{venue},symbol={symbol},side=buy {fields} {T + n}000000\n"


def tardis(venue, n, symbol="A"):
    return f"{venue},{symbol},{T + n}000000,{T + n}000001,{n},buy,{n + 1},1\n"


def coinbase(n):
    match = {"type": "match", "trade_id": n, "side": "buy", "size": "1", "price": "2"}
    return json.dumps({**match, "product_id": "A", "time": f"2025-01-06T00:00:0{n}Z"}) + "\n"


def aggregated(n):
    return f"{n},{n + 1},0.5,{n},{n},{T + 20 * n}000,true,true\n"


RECORDS = {
    "binance-trades": lambda n: archive([n]),
    "binance-aggtrades": aggregated,
    "binance-stream": lambda n: events("A", [n]),
    "coinbase-stream": coinbase,
    "cryptofeed": lambda n: cryptofeed("X", n),
}
FEEDS = pytest.mark.parametrize(
    ("record", "header", "options"),
    [(cryptofeed, "", ["--preset=cryptofeed"]), (tardis, TARDIS, [])],
    ids=["cryptofeed", "tardis"],
)


@pytest.mark.parametrize("preset", RECORDS)
def test_a_preset_with_unique_ids_deduplicates_unless_told_not_to(candled, preset):
    options = ["--preset", preset, *["--symbol=A"] * preset.endswith("trades")]
    text = "".join(map(RECORDS[preset], [1, 2, 2, 3]))
    assert counts(take(candled, text, *options)) == (3, 1)
    assert counts(take(candled, text, *options, "--no-dedup", "--db=all.db")) == (4, 0)


def test_no_dedup_keeps_no_ids_on_new_days_but_a_day_that_has_them_uses_them(candled):
    stream = "--preset=binance-stream"
    take(candled, events("A", [1, 2]), stream)
    text = events("A", [2, 3, 3]) + events("A", [7, 7], day=1)
    assert counts(take(candled, text, stream, "--no-dedup")) == (3, 2)
    assert candled.bars("count", "1d") == [(3,), (2,)]


def test_a_symbol_with_ids_takes_days_without_them_before_and_after(candled):
    klines = "".join(f"{T - DAY_S + 60 * n}000,2,4,1,3,50,0,0,0,0,0,0\n" for n in range(3))
    take(candled, archive([1, 2]), *TRADES)
    take(candled, klines, "--preset=binance-klines", "--symbol=A")
    take(candled, HEADER + ticks("A", [0], day=1))
    assert counts(take(candled, archive([2, 3]), *TRADES)) == (1, 1)
    assert candled.bars("volume", "1d") == [(150,), (1.5,), (0.5,)]


def test_a_day_begun_without_ids_goes_on_with_and_without_them(candled):
    daemon = candled.serve()
    hello = "#candled preset=binance-stream\n"
    daemon.send(ticks("A", [0, 1]))
    assert "accepted=2 rejected=0 duplicate=1" in daemon.send(hello + events("A", [2, 3, 3]))
    assert "accepted=1 " in daemon.send(ticks("A", [4]))
    assert counts(take(candled, archive([3, 9]), *TRADES)) == (1, 1)
    assert "repeats the stored" in take(candled, archive(range(12)), *TRADES, status=1)["said"]
    assert candled.bars("open, close, count", "1d") == [(1, 10, 6)]


def test_each_exchange_and_reporting_facility_numbers_its_own_trades(candled):
    header = "ticker,exchange,id,sip_timestamp,price,size,trf_id\n"
    places = [(11, ""), (12, ""), (4, 201), (4, 202)]
    rows = [f"A,{venue},{n},{T + n}000000000,1,1,{trf}\n" for venue, trf in places for n in (1, 2)]
    assert counts(take(candled, header + "".join(rows), "--dedup")) == (8, 0)
    saved_by_pandas = "".join(rows[::-1]).replace(",\n", ",0\n").replace(",201\n", ",201.0\n")
    assert counts(take(candled, header + saved_by_pandas)) == (0, 8)


@pytest.mark.parametrize("column", ["trade_id", "trdMatchID"])
def test_uuids_count_once_also_after_a_restart(candled, rng, column):
    rows = [f"{T + n},A,1,1,{uuid.UUID(int=rng.getrandbits(128))}\n" for n in range(300)]
    header = f"timestamp,symbol,price,size,{column}\n"
    take(candled, header + "".join(rows[:200]), "--dedup")
    assert "accepted=100 rejected=0 duplicate=100" in candled.serve().send(
        header + "".join(rows[100:])
    )


@pytest.mark.parametrize("together", [True, False], ids=["one file", "a file each"])
@pytest.mark.parametrize(
    ("rows", "ends"),
    [
        ([("N", 5, 1), ("N", 9, 2), ("N", 1, 3), ("N", 7, 4)], (3, 2)),
        ([("N", 5, 1), ("Q", 9, 2), ("N", 1, 3), ("Q", 7, 4)], (1, 4)),
        ([("N", "m", 1), ("N", "z", 2), ("N", "a", 3), ("N", "k", 4)], (1, 4)),
    ],
    ids=["one venue", "two venues", "text"],
)
def test_only_integer_ids_of_one_venue_break_ties(candled, rows, ends, together):
    for part in [rows] if together else [[row] for row in rows]:
        take(candled, on_venues(*part), "--dedup")
    assert set(candled.bars("open, close")) == {ends}


def test_a_day_holds_one_kind_of_id_and_the_next_may_hold_the_other(candled):
    stream = "--preset=binance-stream"
    take(candled, archive([1, 2]), *TRADES)
    other = take(candled, aggregated(7), "--preset=binance-aggtrades", "--symbol=A", status=1)
    assert "A has trade ids on 2025-01-06, and aggTrade ids" in other["said"]
    take(candled, events("B", [1]) + events("B", [2], "aggTrade"), stream, status=1)
    take(candled, events("A", [7], "aggTrade", day=1), stream)
    assert candled.bars("symbol, count", "1d") == [("A", 2), ("A", 1)]


@FEEDS
@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_exchange_keeps_the_plain_name(candled, record, header, options, threads):
    rows = [record("okx", 0), *(record("bybit", n) for n in range(4000))]
    rows += [record("bybit", 0, "B"), *(record("okx", n, "B") for n in range(2000))]
    small = [f"--threads={threads}", "--chunk-kib=32"]
    assert "bybit:A" in take(candled, header + "".join(rows), *options, *small)["said"]
    wanted = [("A", 1), ("B", 1), ("bybit:A", 4000), ("okx:B", 2000)]
    assert candled.bars("symbol, count", "1d") == wanted


@FEEDS
def test_an_exchange_keeps_its_name_after_a_restart(candled, record, header, options):
    daemon = candled.serve(*options)
    daemon.send(header + record("okx", 1))
    daemon.kill()
    daemon = candled.serve(*options)
    daemon.send(header + record("bybit", 1) + record("okx", 2))
    assert candled.bars("symbol, count", "1d") == [("A", 2), ("bybit:A", 1)]
    daemon.wait_for_log("stored as bybit:A")


@FEEDS
@pytest.mark.parametrize(
    ("option", "wanted"),
    [("--prefix={venue}:", [("bybit:A", 1), ("okx:A", 1)]), ("--venues=together", [("A", 2)])],
)
def test_all_exchanges_can_be_named_or_mixed(candled, record, header, options, option, wanted):
    take(candled, header + record("okx", 1) + record("bybit", 1), *options, option)
    assert candled.bars("symbol, count", "1d") == wanted


@FEEDS
def test_replacing_a_second_exchange_leaves_the_first_alone(candled, record, header, options):
    take(candled, header + record("okx", 1) + record("bybit", 2), *options)
    take(candled, header + record("bybit", 5), *options, "--replace")
    assert candled.bars("symbol, close", "1d") == [("A", 2), ("bybit:A", 6)]


@pytest.mark.parametrize(
    ("options", "status"),
    [(["--replace", "--dry-run"], 0), (["--max-symbols=1"], 1)],
    ids=["dry run", "refused"],
)
def test_an_exchange_of_which_nothing_was_stored_claims_no_name(candled, options, status):
    candled.serve()
    take(candled, TARDIS + tardis("okx", 1) + tardis("okx", 1, "B"), *options, status=status)
    take(candled, TARDIS + tardis("bybit", 2))
    assert candled.bars("symbol", "1d") == [("A",)]


def test_an_exchange_s_name_in_another_case_does_not_count_its_trades_again(candled):
    take(candled, cryptofeed("OKX", 1) + cryptofeed("OKX", 2), "--preset=cryptofeed")
    assert counts(take(candled, TARDIS + tardis("okx", 2) + tardis("okx", 3))) == (1, 1)


def test_trades_count_once_whether_or_not_their_source_names_the_exchange(candled):
    take(candled, archive([1, 2]), *TRADES)
    assert counts(take(candled, TARDIS + tardis("binance", 2) + tardis("binance", 3))) == (1, 1)
    assert counts(take(candled, archive([3, 4]), *TRADES)) == (1, 1)


def test_a_symbol_from_a_binance_preset_is_not_taken_by_another_exchange(candled):
    take(candled, archive([1, 2]), *TRADES)
    assert counts(take(candled, TARDIS + tardis("bybit", 2))) == (1, 0)
    assert candled.bars("symbol, count", "1d") == [("A", 2), ("bybit:A", 1)]


def test_an_archive_with_a_header_needs_no_preset_for_its_kind_of_id_to_be_refused(candled):
    take(candled, archive(range(9)), *TRADES)
    header = (
        "agg_trade_id,price,quantity,first_trade_id,last_trade_id,transact_time,is_buyer_maker\n"
    )
    rows = (f"{500 + n},{n + 1},0.5,{n},{n},{T + 20 * n}000,true\n" for n in range(9))
    take(candled, header + "".join(rows), "--symbol=A", status=1)
    assert candled.ticks() == 9


def test_a_header_of_trades_is_refused_on_a_day_of_aggregate_ids(candled):
    take(candled, aggregated(7), "--preset=binance-aggtrades", "--symbol=A")
    text = f"id,price,qty,quote_qty,time,is_buyer_maker\n900,8,0.5,4,{T + 140}000,true\n"
    assert "numbered apart" in take(candled, text, "--symbol=A", status=1)["said"]


@pytest.mark.parametrize("placeholder", ["0", "-1"])
def test_a_placeholder_for_an_id_drops_no_trades(candled, placeholder):
    rows = (cryptofeed("X", n).replace(f'id="{n}"', f'id="{placeholder}"') for n in range(5))
    assert counts(take(candled, "".join(rows), "--preset=cryptofeed")) == (5, 0)
    text = "time,symbol,price,size,id\n" + f"{T},B,1,1,{placeholder}\n" * 5
    assert counts(take(candled, text, "--unique-ids", "--missing-id=0|-1")) == (5, 0)
