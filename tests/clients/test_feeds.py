"""The real clients of QuestDB, InfluxDB and Prometheus."""

import pytest
from harness import wait_until
from web import MONDAY_S, TOKEN, Web, trade

SYMBOL = "BTC USD,a=b"
BAR = "symbol, open, high, low, close, volume, buy_volume, first_ns"
PRICES = [3.0, 1e-7, 97000.5, 4.25]
EXPECTED = [(SYMBOL, 3.0, 97000.5, 1e-7, 4.25, 8, 8, MONDAY_S * 10**9)]


@pytest.fixture
def web(candled):
    daemon = Web(candled, "--token-file", candled.write("token", TOKEN))
    yield daemon
    daemon.stop()


@pytest.fixture
def questdb():
    return pytest.importorskip("questdb")


@pytest.fixture
def influx():
    return pytest.importorskip("influxdb_client")


def send_rows(questdb, settings, prices=PRICES, **columns):
    with questdb.Sender.from_conf(settings) as sender:
        for count, price in enumerate(prices):
            sender.row(
                "trades",
                symbols={"symbol": SYMBOL, "side": "buy"},
                columns={"price": price, "amount": 2, **columns},
                at=questdb.TimestampNanos((MONDAY_S + count) * 10**9),
            )


@pytest.mark.parametrize("login", [f"token={TOKEN}", f"username=any;password={TOKEN}"])
def test_questdbs_sender_writes_over_http(candled, web, questdb, login):
    send_rows(questdb, f"http::addr=127.0.0.1:{web.port};{login};", note='two\n"lines"')
    assert candled.bars(BAR, "1d") == EXPECTED


def test_questdbs_sender_writes_over_tcp(candled, questdb):
    send_rows(questdb, f"tcp::addr={candled.serve().address};")
    wait_until(lambda: candled.ticks() == len(PRICES))
    assert candled.bars(BAR, "1d") == EXPECTED


def test_questdbs_sender_shows_a_bad_line_and_does_not_send_it_again(candled, web, questdb):
    with pytest.raises(questdb.QuestDBError, match=r"line 2: price .*accepted=2 rejected=1"):
        send_rows(questdb, f"http::addr=127.0.0.1:{web.port};token={TOKEN};", [1.0, 1e300, 2.0])
    assert candled.ticks() == 2


def points(influx, prices, precision="s"):
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[precision]
    return [
        influx.Point("trades")
        .tag("symbol", SYMBOL)
        .tag("side", "buy")
        .field("price", price)
        .field("size", 2)
        .field("note", 'two\n"lines"')
        .time((MONDAY_S + count) * per_second, precision)
        for count, price in enumerate(prices)
    ]


def write_points(influx, web, records, token=TOKEN, **options):
    with influx.InfluxDBClient(web.url, token, org="any", **options) as client:
        assert client.ping()
        client.write_api(influx.client.write_api.SYNCHRONOUS).write("any", record=records)


@pytest.mark.parametrize("precision", ["s", "ms", "us", "ns"])
def test_influxdbs_client_writes(candled, web, influx, precision):
    write_points(influx, web, points(influx, PRICES, precision), enable_gzip=precision == "ms")
    assert candled.bars(BAR, "1d") == EXPECTED


def test_influxdbs_client_shows_a_bad_line_and_a_wrong_token(candled, web, influx):
    with pytest.raises(influx.rest.ApiException) as caught:
        write_points(influx, web, points(influx, ["x", 1.0]))
    assert "line 1: price 'x'" in caught.value.message
    with pytest.raises(influx.rest.ApiException) as caught:
        write_points(influx, web, points(influx, PRICES), token="wrong")
    assert (caught.value.status, candled.ticks()) == (401, 1)


def test_prometheus_parses_the_metrics(candled):
    parser = pytest.importorskip("prometheus_client.parser")
    web = Web(candled, "--backend=cpu")
    odd = '<b>"\\n=1+1'
    web.write(trade("A", 1, MONDAY_S) * 2 + "bad\n", 400)
    web.send(f"#candled stream={odd}\n{trade('A', 1)}")
    families = list(parser.text_string_to_metric_families(web.get("/metrics").text))
    assert all(family.type != "unknown" and family.documentation for family in families)
    values = {
        (sample.name.removeprefix("candled_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    assert values["records_total", "http", "origin", "accepted"] == 2
    assert values["records_total", "http", "origin", "rejected"] == 1
    assert values["records_total", odd, "stream", "accepted"] == 1
    age = "last_tick_age_seconds"
    assert 0 <= values[age, odd, "stream"] < values[age, "http", "origin"]
    count = values["commit_latency_seconds_count",]
    assert count == values["commit_latency_seconds_bucket", "+Inf"] >= 2
    assert min(values["wal_bytes",], values["pool_misses_total",]) > 0
    assert values["fallbacks_total",] == 0
    assert [key[2] for key in values if key[0] == "info"] == ["cpu"]
