"""Ticks over HTTP: line protocol, /ticks, their limits, and a store that fails."""

import contextlib
import gzip
import json
import signal
import socket
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_S, wait_until
from web import MONDAY_S, Web, trade

GZIP = {"Content-Encoding": "gzip"}
GOOD = trade("A", 1, MONDAY_S)
MIB = 1 << 20


@pytest.fixture
def web(candled):
    daemon = Web(candled, "--max-body-mib", 1)
    yield daemon
    daemon.stop()


@pytest.mark.parametrize(
    ("path", "style"),
    [("/write", "line"), ("/api/v2/write", "line"), ("/ticks", "tape"), ("/ticks", "json")],
)
def test_a_body_gives_the_bars_that_its_file_gives_in_one_commit(candled, path, style):
    web = Web(candled, "--chunk-kib", 32)
    candled.run("ingest", "--db=file.db", candled.generate("a", "--ticks=5000", "--style", style))
    body = gzip.compress((candled.folder / "a").read_bytes().rstrip())
    pieces = (body[at : at + 999] for at in range(0, len(body), 999))
    web.write(pieces, path=path, headers=GZIP, status=200 if path == "/ticks" else 204)
    assert web.metric("commits_total") == 1
    web.kill()
    assert candled.bars() == candled.bars(db="file.db")


def test_each_precision_is_that_of_the_lines_own_time(candled, web):
    counts = {"n": 10**9, "ns": 10**9, "u": 10**6, "us": 10**6, "ms": 1000, "s": 1}
    times = {name: 7200 * count for name, count in counts.items()} | {"m": 120, "h": 2}
    for name, time in times.items():
        web.write(f"{name} price=1 {time}", precision=name, db="d", rp="", org="o", bucket="b")
    assert candled.bars("symbol, first_ns", "1d") == [(name, 7200e9) for name in sorted(times)]
    assert "outside the years" in web.write(f"A price=1 {2**62}", 400, precision="h").text
    assert "precision: 'd'" in web.write(GOOD, 400, precision="d").text


def test_a_time_in_a_field_keeps_its_own_unit(candled, web):
    line = (
        f"trades-X,symbol=A,side=buy price=2,amount=3,timestamp={MONDAY_S}.5 {MONDAY_S + 9}000000"
    )
    web.write(line, precision="us", preset="cryptofeed")
    assert candled.bars("first_ns, buy_volume", "1d") == [(MONDAY_S * 10**9 + 5 * 10**8, 3)]


@pytest.mark.parametrize(
    "bad",
    ["nonsense", "A price=x", 'A note="open', "\0\1", "A price=1 soon", "x" * 270000],
    ids=len,
)
@pytest.mark.parametrize("before", [0, 2])
def test_bad_lines_cost_only_themselves_and_the_first_is_named(candled, web, bad, before):
    answer = web.write(GOOD * before + f"{bad}\n" * 3 + GOOD * 20, 400).json
    assert (answer["code"], answer["line"]) == ("invalid", before + 1)
    assert f"line {before + 1}: " in answer["error"]
    assert f"accepted={before + 20} rejected=3 " in answer["message"]
    assert (answer["accepted"], answer["rejected"]) == (candled.ticks(), 3)
    assert candled.query("SELECT count(*) FROM rejects") == [(3,)]


def test_a_body_may_be_all_bad_lines_or_begin_with_many(candled, web):
    answer = web.write("nonsense\n" * 500, 400).json
    assert (answer["line"], answer["text"], answer["rejected"]) == (1, "nonsense", 500)
    assert web.write("nonsense\n" * 500 + GOOD, 400).json["accepted"] == candled.ticks() == 1


def test_other_measurements_are_filtered_but_a_body_with_no_price_is_told(candled, web):
    other = "cpu,host=a usage_idle=99.5\n"
    web.write(other * 500 + "quotes,symbol=A bid=7,ask=9\n" + GOOD + other)
    assert candled.bars("symbol, high, count", "1d") == [("A", 1, 1)]
    assert "found no price" in web.write(other, 400).json["message"]
    web.write("")
    web.write("# a comment\n\n")


def test_a_string_may_hold_newlines(candled, web):
    time = f"{MONDAY_S}000000000"
    web.write(f'A note="a\nb\\\nc \\"d\\"\n",more="\n",price=2i {time}\nA price=1e-7 {time}')
    assert candled.bars("open, close, count", "1d") == [(2, 1e-7, 2)]


def test_parameters_say_how_a_body_is_read(candled, web):
    options = {"symbol": "<b>", "columns": "price,-,time", "where": "2=x", "positive": "yes"}
    body = f"5,x,{MONDAY_S}\n6,y,{MONDAY_S}\n".encode("utf-16")
    counts = web.write(body, 200, "/ticks", **options).json
    assert (counts["accepted"], counts["filtered"]) == (1, 1)
    web.write(struct.pack("<6d", MONDAY_S, 1, 4, 1, 2, 9), 200, "/ticks", symbol="F", format="f64")
    assert candled.bars("symbol, high", "1d") == [("<b>", 5), ("F", 4)]


def test_ticks_names_the_bad_line_of_a_csv_and_of_json(web):
    csv = f"time,symbol,price\n{MONDAY_S},A,x\n{MONDAY_S},A,1"
    answer = web.write(csv, 400, "/ticks").json
    assert (answer["line"], answer["accepted"]) == (2, 1)
    tick = json.dumps({"time": MONDAY_S, "symbol": "A", "price": 1})
    answer = web.write(f"{tick[:-5]}\n{tick}", 400, "/ticks").json
    assert (answer["line"], answer["accepted"]) == (1, 1)
    assert "?symbol=" in web.write(f"time,price\n{MONDAY_S},1\n", 400, "/ticks").text


@pytest.mark.parametrize("name", ["stream", "token", "db", "zone", "intervals", "symbl"])
def test_only_reading_options_are_parameters(candled, web, name):
    body = f"{MONDAY_S},A,1,1\n"
    assert f"'{name}'" in web.write(body, 400, "/ticks", **{name: "x"}).json["message"]
    assert candled.ticks() == 0


def test_the_columns_of_the_daemons_csv_leave_line_protocol_alone(candled):
    web = Web(candled, "--columns=price,time", "--time-unit=s", "--symbol=S", "--prefix=x:")
    web.write(GOOD)
    web.write(f"3,{MONDAY_S}", 200, "/ticks")
    assert candled.bars("symbol, close", "1d") == [("x:A", 1), ("x:S", 3)]


def test_with_dedup_a_batch_that_is_sent_many_times_at_once_counts_once(candled):
    web = Web(candled, "--dedup", "--chunk-kib=32")
    body = "".join(f"A price=1,id={count}i {MONDAY_S + count}\n" for count in range(10000))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(web.write, [body] * 12))
    assert web.write(body, 200, "/ticks", dedup="yes").json["duplicate"] == candled.ticks() == 10000
    assert "id" in web.write(GOOD, 400).json["message"]
    web.stop()


def test_telegrafs_requests_get_influxdbs_answers(web):
    assert web.ask("HEAD", "/ping", status=204).headers["X-Influxdb-Version"]
    assert web.write("q=CREATE+DATABASE+%22telegraf%22", 200, "/query").json == {"results": [{}]}
    assert "/bars" in web.get("/query", 400, q="SELECT * FROM trades").text
    web.write(iter([gzip.compress(GOOD.encode())] * 2), headers=GZIP, db="telegraf")
    assert web.get("/bars", symbol="A").json["bars"][0]["count"] == 2


def test_a_body_past_the_limit_or_damaged_stores_nothing(candled, web):
    large = GOOD.encode() * (MIB // len(GOOD) + 1)
    packed = gzip.compress(large[:100000])
    assert "--max-body-mib 1" in web.write(None, 413, headers={"Content-Length": MIB + 1}).text
    web.write(iter([large]), 413)
    web.write(gzip.compress(large), 413, headers=GZIP)
    assert "cut short" in web.write(packed[:-4], 400, headers=GZIP).text
    assert "gzip" in web.write(packed[:-8] + bytes(8), 400, headers=GZIP).text
    web.write(GOOD, 415, headers={"Content-Encoding": "br"})
    assert candled.ticks() == web.metric("http_body_bytes") == 0


def test_a_body_of_too_many_bars_stores_nothing(candled):
    web = Web(candled, "--commit-bars", 10)
    body = "".join(trade("A", 1, MONDAY_S + 60 * minute) for minute in range(50))
    assert "send it in parts" in web.write(body, 400).text
    assert candled.ticks() == 0


def begin_upload(web, sent):
    client = socket.create_connection(("127.0.0.1", web.port), PATIENCE_S)
    client.sendall(f"POST /write HTTP/1.1\r\nContent-Length: {MIB}\r\n\r\n{sent}".encode())
    return client


def test_unfinished_bodies_are_bounded_together_and_store_nothing(candled, web):
    part = GOOD * (MIB // len(GOOD) - 1)
    with begin_upload(web, part), begin_upload(web, part), begin_upload(web, part):
        wait_until(lambda: web.metric("http_body_bytes") == 3 * len(part))
        assert web.write(GOOD * 100, 503).headers["Retry-After"]
    wait_until(lambda: web.metric("http_body_bytes") == 0)
    web.write(GOOD)
    assert candled.ticks() == 1


def test_a_silent_client_is_dropped(candled):
    with begin_upload(Web(candled, "--http-idle-s", 1), GOOD) as client:
        assert client.recv(1) == b""


def test_while_commits_fail_writes_and_health_say_so_and_nothing_is_stored(candled, web):
    assert web.get("/healthz").text == "ok\n"
    with web.connect() as client:
        with contextlib.closing(sqlite3.connect(candled.folder / "candled.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            client.send(GOOD)
            wait_until(lambda: web.get("/healthz", None).status == 503)
            assert web.write(GOOD, 503).headers["Retry-After"]
            assert web.metric("store_failing") == 1
        assert client.finish().startswith("done accepted=1 ")
    web.get("/healthz")
    assert candled.ticks() == 1


def test_through_a_stop_exactly_the_answered_writes_are_stored(candled):
    web = Web(candled)

    def write_until_refused(_):
        count = 0
        with contextlib.suppress(OSError):
            while web.write(GOOD * 10, None).status == 204:
                count += 10
        return count

    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(write_until_refused, range(8))
        wait_until(lambda: candled.ticks() >= 300)
        web.process.send_signal(signal.SIGTERM)
        assert web.process.wait(PATIENCE_S) == 0, web.log
    assert sum(counts) == candled.ticks()
