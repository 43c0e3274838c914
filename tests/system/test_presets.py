"""Presets read their vendors' files, and are named when they fit."""

import json
import os

import pytest
from harness import ROOT
from reading import ISO, T, first, inspect, pick

SOLD = {"symbol": "AAABBB", "price": 12.5, "size": 3, "side": "sell"}
RECORD = {"symbol": "AAABBB", "open": 2, "close": 3}
SAMPLES = {
    "binance-aggtrades": ("AAABBB-aggTrades-2025-01.csv", f"7,12.5,3,8,9,{T}000,True,True", SOLD),
    "binance-klines": (
        "AAABBB-1m-2025-01.csv",
        f"{T}000000,2,4,1,3,50,{T + 59}999999,150,7,20,60,0",
        {**RECORD, "volume": 50},
    ),
    "binance-stream": (
        "feed.jsonl",
        f'{{"data":{{"e":"trade","s":"AAABBB","t":7,"p":"12.5","q":"3","T":{T}000,"m":true}}}}',
        SOLD,
    ),
    "binance-trades": ("AAABBB-trades-2025-01.csv", f"7,12.5,3,37.5,{T}000,true", SOLD),
    "bybit-spot": ("AAABBB_2025-01-06.csv", f"1,{T}000,12.5,3,sell,0", SOLD),
    "coinbase-stream": (
        "feed.jsonl",
        '{"type":"last_match","trade_id":7,"side":"buy","size":"3","price":"12.5",'
        f'"product_id":"AAABBB","time":"{ISO}"}}',
        SOLD,
    ),
    "cryptofeed": (
        "feed.lp",
        f"trades-X,symbol=AAABBB,side=sell price=12.5,amount=3,timestamp={T}.0 {T + 5}000000",
        SOLD,
    ),
    "histdata-bars": (
        "DAT_ASCII_AAABBB_M1_2025.csv",
        "20250106 093000;2.000000;4.000000;1.000000;3.000000;0",
        RECORD,
    ),
    "histdata-ticks": (
        "DAT_ASCII_AAABBB_T_202501.csv",
        "20250106 093000000,1.0,2.0,0",
        {"symbol": "AAABBB", "price": 1.5},
    ),
    "kraken-ohlcvt": ("AAABBB_1.csv", f"{T},2,4,1,3,50,7", {**RECORD, "volume": 50}),
    "lobster": (
        "AAABBB_2025-01-06_34200000_57600000_message_1.csv",
        "34200.000,4,11,3,125000,1",
        {"symbol": "AAABBB", "price": 12.5, "size": 3},
    ),
    "quantconnect-forex": (
        "20250106_AAABBB_tick_quote.csv",
        "52200000,1.0,2.0",
        {"symbol": "AAABBB", "price": 1.5},
    ),
    "stooq-intraday": (
        "aaa.us.txt",
        "AAA.US,5,20250106,153000,2,4,1,3,50,0",
        {**RECORD, "symbol": "AAA.US", "volume": 50},
    ),
    "tardis": (
        "deribit_trades_2025-01-06_AAABBB.csv",
        "exchange,symbol,timestamp,local_timestamp,id,side,price,amount\n"
        f"deribit,AAABBB,{T}000000,{T + 5}000000,7,sell,12.5,3",
        SOLD,
    ),
}
SHIPPED = sorted(path.stem for path in (ROOT / "config/presets").glob("*.ini"))


@pytest.mark.parametrize("preset", SHIPPED)
def test_a_preset_reads_its_vendors_file(candled, preset):
    name, line, wanted = SAMPLES[preset]
    wanted = {**wanted, "time": ISO}
    assert pick(first(candled, line + "\n", "--preset", preset, name=name), wanted) == wanted


@pytest.mark.parametrize("preset", sorted({*SHIPPED} - {"tardis", "quantconnect-forex"}))
def test_a_preset_is_named_when_its_file_comes_without_it(candled, preset):
    name, line, _ = SAMPLES[preset]
    said = candled.run("inspect", candled.write(name, line + "\n"), status=None).err
    assert said.endswith(f"--preset {preset}\n")


def test_a_tardis_file_is_read_without_its_preset_and_without_a_hint(candled):
    name, text, wanted = SAMPLES["tardis"]
    found = inspect(candled, text + "\n", name=name)
    assert pick(found["records"][0], wanted) == wanted
    assert "--preset" not in found["said"]


def test_a_preset_by_position_passes_over_a_header(candled):
    name, line, wanted = SAMPLES["binance-trades"]
    text = f"id,price,qty,quote_qty,time,is_buyer_maker\n{line}\n"
    assert pick(first(candled, text, "--preset=binance-trades", name=name), wanted) == wanted


def test_a_hello_may_choose_a_preset(candled):
    line = SAMPLES["coinbase-stream"][1]
    ticker = line.replace("last_match", "ticker")
    reply = candled.serve().send(f"#candled preset=coinbase-stream\n{ticker}\n{line}\n")
    assert "filtered=1" in reply
    assert candled.bars("sell_volume", "1d") == [(3,)]


def test_users_add_presets_and_flags_override_them(candled):
    candled.write("candled/presets/desk.ini", "columns = -,price,time\nsymbol = A\nfits = ^desk,\n")
    path = candled.write("X.csv", f"desk,12.5,{T}\n")
    env = {**os.environ, "XDG_CONFIG_HOME": str(candled.folder)}
    assert "--preset desk" in candled.run("inspect", path, status=1, env=env).err
    done = candled.run("inspect", "--preset=desk", "--symbol=B", "--output=json", path, env=env)
    tick = json.loads(done.out)["records"][0]
    assert (tick["symbol"], tick["price"]) == ("B", 12.5)


def test_an_unknown_preset_lists_the_known_ones(candled):
    said = candled.run("ingest", "--preset=nope", "-", status=2).err
    assert all(preset in said for preset in SHIPPED)
