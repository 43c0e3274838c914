"""What a file's name gives: the symbol without the records' own date, and a date for bare times."""

import io
import zipfile

import pytest
from reading import ISO, T, first

TRADE = f"time,price,size\n{T},5,1\n"


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BTC-USDT-trades-2025-01-06.csv", "BTC-USDT"),
        ("BTCUSDT2025-01-06.csv", "BTCUSDT"),
        ("20250106_eurusd_tick_quote.csv", "eurusd"),
        ("trades_BRK.B_2025_01.csv", "BRK.B"),
        ("DATA_202501_ticks.csv", "DATA"),
        ("ES_20250321_2025-01-06.csv", "ES_20250321"),
        ("ES_20250106_2025-01-06.csv", "ES_20250106"),
        ("ES_2025-01-17.csv", "ES_2025-01-17"),
        ("SPY_20250107.csv", "SPY_20250107"),
        ("ES_2025-03.csv", "ES_2025-03"),
        ("rb202501.csv", "rb202501"),
        ("AAA-trades.csv", "AAA-trades"),
    ],
)
def test_only_the_records_own_date_is_left_out_of_the_symbol(candled, name, symbol):
    assert first(candled, TRADE, name=name)["symbol"] == symbol


def test_a_day_may_begin_at_midnight_in_hong_kong(candled):
    text = f"time,price\n{T + 5400},5\n"
    assert first(candled, text, name="AAA-2025-01-07.csv")["symbol"] == "AAA"


def test_a_name_that_is_only_a_date_needs_a_symbol(candled):
    assert "--symbol" in candled.ingest(TRADE, name="ticks-2025-01-06.csv", status=1)["said"]


def test_a_file_imported_with_the_date_in_its_symbol_is_known_and_goes_on(candled):
    old = "AAA-2025-01-06"
    candled.ingest(TRADE, "--symbol-pattern=^(.*)[.]csv", name=f"{old}.csv")
    assert candled.ingest(TRADE, name=f"{old}.csv")["outcome"] == "known"
    grown = candled.ingest(f"{TRADE}{T + 1},6,2\n", name=f"moved/{old}.csv")
    assert grown["outcome"] == "continued"
    assert candled.bars("symbol, volume", "1d") == [(old, 3)]


def test_a_pattern_takes_the_date_from_the_name_and_each_date_counts(candled):
    text = "time,price,size\n14:30:00,5,1\n"
    for day in ("06", "07", "06"):
        candled.ingest(text, "--date-pattern=([0-9]{8})", name=f"AAA_202501{day}.csv")
    assert candled.bars("symbol, start_s, volume", "1m") == [("AAA", T, 1), ("AAA", T + 86400, 1)]


def test_a_given_date_overrides_the_name(candled):
    args = ("--date-pattern=([0-9]{8})", "--date=2025-01-06")
    assert first(candled, "time,price\n14:30,5\n", *args, name="A_20240101.csv")["time"] == ISO


def test_zip_members_may_have_any_name(candled):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("Données/Nestlé.csv", TRADE)
        archive.writestr("株/日立.csv", TRADE.replace(",5,", ",6,"))
    candled.ingest(packed.getvalue(), name="all.zip")
    assert candled.bars("symbol, close", "1d") == [("Nestlé", 5), ("日立", 6)]
