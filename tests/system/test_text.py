"""Text as spreadsheets and people write it gives the same ticks as plain CSV."""

import pytest
from reading import T, first, refusal

PLAIN = f"time,price,size\n{T},1234.5,3\n{T + 1},1235.25,2000\n"
SAVED = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " , "),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "blank rows": PLAIN.replace("\n", "\n\n,,\n\u00a0\n"),
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "bom": "\ufeff" + PLAIN,
    "utf-16": PLAIN.encode("utf-16"),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "german": f"time;price;size\n{T};1.234,50 €;3\n{T + 1};1.235,25 €;2.000\n",
    "swiss": f"time;price;size\n{T};CHF 1'234.50;3\n{T + 1};CHF 1'235.25;2'000\n",
    "quoted": f'"time","price","size"\n"{T}","$1,234.50",3\n{T + 1},"$1,235.25",2K\n',
    "break in quotes": f'time,price,size,note\n{T},1234.5,3,"a\n""b"""\n{T + 1},1235.25,2000,\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_bar(candled, way):
    assert candled.ingest(SAVED[way])["accepted"] == 2
    assert candled.bars("open, close, volume", "1d") == [(1234.5, 1235.25, 2003)]


def test_plain_csv_stays_on_the_fast_path(candled):
    report = candled.ingest(PLAIN + f"{T + 2},1,1\n" * 1000)
    assert (report["accepted"], report["handed_back"]) == (1002, 0)


def test_a_comma_that_may_mark_thousands_needs_the_option(candled):
    text = f'time,price\n{T},"1,234"\n'
    assert "--decimal" in refusal(candled, text)
    assert first(candled, text, "--decimal=comma")["price"] == 1.234
    assert first(candled, text, "--decimal=point")["price"] == 1234


def test_another_encoding_is_read_when_named(candled):
    text = f"time,symbol,price\n{T},Nestlé,1\n".encode("cp1252")
    assert "--encoding" in refusal(candled, text)
    assert first(candled, text, "--encoding=cp1252")["symbol"] == "Nestlé"


def test_binary_input_is_refused(candled):
    assert "not text" in refusal(candled, bytes(range(256)))


@pytest.mark.parametrize("text", ["", "\n", "time,price,size\n"])
def test_a_file_without_records_is_no_error(candled, text):
    assert candled.ingest(text)["outcome"] == "empty"
