"""`candled ticks` and GET /ticks, and kept ticks in backups and merges."""

import csv
import io
import json
import random
import re
import struct

import pytest
from harness import SEED
from web import MONDAY_S, TOKEN, Web

T = MONDAY_S
NEW_YORK = ["--zone=America/New_York", "--hours=09:30-16:00"]


def ticks(candled, *args, symbol="X"):
    out = candled.run("ticks", "--output=csv", *args, "--", symbol).out
    return list(csv.DictReader(io.StringIO(out)))


def prices(candled, *args, symbol="X"):
    return [float(row["price"]) for row in ticks(candled, *args, symbol=symbol)]


def lines(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])


def assert_read_back(candled, *market, symbol="X", db="candled.db", outputs=("csv", "json")):
    for output in outputs:
        text = candled.run("ticks", "--db", db, "--output", output, "--", symbol).out
        copy = f"{db}-{output}.db"
        report = candled.ingest(text, "--keep-ticks", "--db", copy, *market, name=f"1.{output}")
        assert candled.bars(db=copy) == candled.bars(db=db), report
        assert candled.run("ticks", "--db", copy, "--output", output, "--", symbol).out == text


SHAPES = {
    "one tick": ("time,price,size", [(T, 5, 1)]),
    "quotes": ("time,bid,ask", [(T + i, 1.03451 + i / 1e5, 1.0346 + i / 1e5) for i in range(30)]),
    "late sides and ids": (
        "time,price,size,side,id",
        [(T + i // 3, i, 1, *(("sell", -i) if i > 1100 else ("", ""))) for i in range(1200)],
        "--unique-ids",
    ),
    "ties by id": ("time,price,size,id", [(T, i, 1, i * 7 % 10) for i in range(10)], "--dedup"),
    "unchecked ids that repeat": ("time,price,size,id", [(T, i, 1, 9 - i % 4) for i in range(9)]),
    "venues": (
        "time,price,size,agg_trade_id,exchange,trf_id",
        [(T, i, 1, 9 - i // 3, ["N", '"Q,x"', "@D"][i % 3], i % 2) for i in range(12)],
        "--dedup",
    ),
    "text ids": (
        "time,price,size,id",
        [(T, i, 1, x) for i, x in enumerate(["b", '"a""\\"', "=1", "'=1", "1e5", "é", "\x01"])],
        "--dedup",
    ),
    "newest first": ("time,price,size", [(T - i // 2, i, 1) for i in range(12)]),
    "odd numbers": (
        "time,price,size",
        [
            (T + 60 * i, *pair)
            for i, pair in enumerate(
                [(0, 0), (-37.63, 1e-9), (5e-324, 1), (1.2e-9, "9000000000000000000.000000001")]
            )
        ],
    ),
    "huge prices": ("time,price,size", [(T + i, 10**17 + 999 * i, 1) for i in range(9)]),
    "early times": (
        "time,price,size",
        [(f"{year}-12-31T23:59:59.999999999Z", 1.234, 1) for year in (1700, 1969, 1979)],
    ),
    "sizes like totals": (
        "time,price,size",
        [(T + i, 100 + i % 3, 100 + i * i / 999) for i in range(40)],
        "--cumulative=no",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_output_is_read_back_to_the_same_bars_and_ticks(candled, shape):
    header, rows, *options = SHAPES[shape]
    assert candled.ingest(lines(header, rows), "--keep-ticks", *options)["accepted"] == len(rows)
    assert_read_back(candled)


@pytest.mark.parametrize("symbol", ["=" + "A" * 63, "'-A", '#茅 台,"b";|\\', "NULL"])
def test_any_symbol_is_read_back_and_none_is_a_formula(candled, symbol):
    candled.ingest(f"{T},1,2\n{T + 1},3,4\n", "--keep-ticks", f"--symbol={symbol}")
    assert ticks(candled, symbol=symbol)[0]["symbol"][0] not in "=+-@"
    assert_read_back(candled, symbol=symbol)


def test_prices_have_their_shortest_exact_digits(candled):
    draw = random.Random(SEED)
    wanted = [2.0**n for n in range(-22, 52)] + [
        draw.choice(
            [
                round(draw.uniform(-1e5, 1e5), draw.randrange(9)),
                draw.random() * 10.0 ** draw.randrange(-12, 15),
                struct.unpack("d", struct.pack("Q", draw.randrange(1 << 56, 1 << 62)))[0],
            ]
        )
        for _ in range(3000)
    ]
    candled.ingest(lines("time,price,size", [(T, repr(p), 0) for p in wanted]), "--keep-ticks")

    def digits(text):
        return re.sub(r"e.*|\D", "", text).strip("0")

    for price, row in zip(wanted, ticks(candled), strict=True):
        assert float(row["price"]) == price
        assert len(digits(row["price"])) == len(digits(repr(price))), (row, price)


def test_a_range_takes_dates_times_and_prices(candled):
    times = ["05T18:00", "06T08:00", "06T09:30", "06T09:30:00.000000001", "06T17:00", "07T08:00"]
    rows = [(f"2025-01-{time}", i, 1) for i, time in enumerate(times)]
    assert candled.ingest(lines("time,price,size", rows), "--keep-ticks", *NEW_YORK)["outside"] == 4
    assert_read_back(candled, *NEW_YORK)
    assert prices(candled, "--from=2025-01-06", "--to=2025-01-06") == [1, 2, 3, 4]
    assert prices(candled, "--from=2025-01-06T09:30:00.000000001") == [3, 4, 5]
    assert prices(candled, "--to=2025-01-06T14:30:00.000000001Z") == [0, 1, 2]
    assert prices(candled, "--from=2025-01-06T09:30", "--to=2025-01-06T09:30") == [2]
    assert prices(candled, "--above=1", "--below=4") == [2, 3]
    assert "are kept in that range" in candled.run("ticks", "X", "--from=2026-01-01").err
    table = candled.run("ticks", "X", "--above=2", "--below=4").out.splitlines()
    assert table[1].split() == ["2025-01-06", "09:30:00.000000001", "3", "1"]
    for bad in ["--from=soon", "--below=low", "--from=2025-01-07 --to=2025-01-06"]:
        candled.run("ticks", "X", *bad.split(), status=2)


def test_missing_ticks_are_explained(candled):
    candled.ingest(f"{T},1,1\n")
    assert re.search("--keep-ticks.*--tick-days", candled.run("ticks", "X", status=1).err)
    assert "some stored symbols are X" in candled.run("ticks", "Y", status=1).err
    assert "--replace --keep-ticks" in candled.ingest(f"{T},1,1\n", "--keep-ticks")["said"]
    for _ in range(2):
        assert candled.ingest(f"{T + 90},2,1\n", "--keep-ticks")["said"] == ""
    assert "count 2 ticks, and 1 are kept" in candled.run("ticks", "X").err
    assert candled.run("ticks", "X", "--from=2025-01-06T00:01").err == ""
    records = "date,open,high,low,close,volume\n2025-01-06,1,2,1,2,5\n"
    assert "keeps nothing of OHLC" in candled.ingest(records, "--keep-ticks", name="Y.csv")["said"]


def test_http_gives_the_same_lines_in_pages(candled):
    web = Web(candled, "--token-file", candled.write("token", TOKEN), *NEW_YORK)
    own = {"headers": {"Authorization": f"Bearer {TOKEN}"}}
    body = lines("time,price,size", [(T + 3600 + i // 5, i, 1) for i in range(12)])
    assert web.write(body, 200, "/ticks", symbol="A&B", **own).json["outside"] == 12
    web.get("/ticks", 401, symbol="A&B")
    whole = candled.run("ticks", "A&B", "--output=json", "--from=2025-01-05", "--to=2025-01-05").out
    assert [json.loads(line)["price"] for line in whole.splitlines()] == list(range(12))
    pages = [web.get("/ticks", symbol="A&B", limit=2, **own)]
    while link := pages[-1].headers["Link"]:
        pages.append(web.get(re.match("<(.*)>", link)[1], **own))
    assert (len(pages), "".join(page.text for page in pages)) == (6, whole)
    for output in ("csv", "table"):
        printed = candled.run("ticks", "A&B", "--below=3", "--output", output).out
        assert web.get("/ticks", symbol="A&B", below=3, output=output, **own).text == printed
    web.get("/ticks", 404, symbol="C", **own)
    for bad in [{"limit": 0}, {"page": "7"}, {"output": "xml"}, {"to": "x"}, {"interval": "1m"}]:
        web.get("/ticks", 400, symbol="A&B", **bad, **own)
    assert "POST|GET" in web.ask("PUT", "/ticks", status=405, **own).text


def test_backup_and_merge_carry_the_log_and_the_expiry(candled):
    candled.ingest(f"{T},1,1\n", "--keep-ticks")
    daemon = candled.serve()
    daemon.send(f"{T + 86400},X,2,1\n{T + 86400},X,3,1\n")
    assert candled.query("SELECT count(*) FROM store_tick_log") != [(0,)]
    [(arrived_s,)] = candled.query("SELECT max(arrived_s) FROM store_tick_log")
    candled.run("backup", "copy.db")
    assert prices(candled, "--db=copy.db") == [1, 2, 3]
    candled.ingest(f"{T - 86400},0.5,1\n", "--db=other.db", "--keep-ticks")
    assert "ticks=4" in candled.run("merge", "--db=all.db", "candled.db", "other.db").out
    assert prices(candled, "--db=all.db") == [0.5, 1, 2, 3]
    live = "SELECT count, arrived_s FROM store_tick_days WHERE expires"
    assert candled.query(live, db="all.db") == [(2, arrived_s)]


@pytest.mark.parametrize("kinds", ["pn", "nn", "pi", "iip"])
def test_merged_ticks_tie_as_the_merged_bars_do(candled, kinds):
    options = {"p": "--order=oldest-first", "n": "--order=newest-first", "i": "--dedup"}
    for n, kind in enumerate(kinds):
        rows = [(T + 60 * (i // 3), 100 * n + i, 1, i * 5 % 9 * 3 + 2 - n) for i in range(9)]
        candled.ingest(
            lines("time,price,size,id", rows), f"--db={n}", "--keep-ticks", options[kind]
        )
    candled.run("merge", "--add", *range(len(kinds)))
    assert_read_back(candled, outputs=["csv"])
