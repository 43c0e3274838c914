"""JetStream sources, and `send` to a broker, against real servers."""

import shutil
import signal
import struct
import subprocess
import zlib

import pytest
from brokers import SERVER, Broker, free_ports, start_cluster
from harness import PATIENCE_S, wait_until

T = 1736121600


@pytest.fixture(autouse=True)
def _needs_jetstream(candled):
    if SERVER is None:
        pytest.skip("nats-server is not installed")
    config = candled.write("probe.ini", "[source a]\njetstream = A\n")
    if "built without" in candled.run("serve", "--check", "--config", config, status=None).err:
        pytest.skip("candled was built without JetStream")


@pytest.fixture
def broker(candled):
    return Broker(candled, *free_ports(1)).create()


def section(brokers, subject="ticks.>", name="a", extra=""):
    addresses = "".join(f"broker = {broker.address}\n" for broker in brokers)
    return f"[source {name}]\n{addresses}jetstream = TICKS\nsubject = {subject}\n{extra}\n"


def serve(candled, broker, *args, **source):
    return candled.serve("--config", candled.write("a.ini", section([broker], **source)), *args)


def to(*brokers):
    addresses = ",".join(broker.address for broker in brokers)
    return ["send", "--broker", addresses, "--jetstream=TICKS", "--subject=ticks"]


def tick(second, price=1, symbol="A", size=1):
    return f"{T + second},{symbol},{price},{size}"


def reach(candled, sequence, db="candled.db"):
    query = "SELECT coalesce(max(sequence), 0) FROM sources"
    wait_until(lambda: candled.query(query, db=db)[0][0] >= sequence, f"message {sequence}")


def drain(candled, broker, db="candled.db"):
    reach(candled, broker.info()["state"]["last_seq"], db)


def counts(candled):
    return candled.query("SELECT total(accepted), total(rejected) FROM sources")[0]


@pytest.mark.parametrize("style", ["tape", "iso", "exchange", "ohlc", "f64", "json", "line"])
def test_a_published_file_gives_the_bars_of_its_import(candled, broker, style):
    options = ["--format=f64"] if style == "f64" else []
    name = candled.generate("X.dat", "--style", style, "--ticks", 20000, "--days", 20)
    candled.run("ingest", "--db=direct.db", *options, name)
    serve(candled, broker)
    assert "published records=20000 " in candled.run(*to(broker), *options, name).out
    drain(candled, broker)
    assert counts(candled) == (20000, 0)
    assert candled.bars() == candled.bars(db="direct.db")


def test_any_symbol_gets_a_subject_of_its_own(candled, broker):
    tokens = {"BRK.B": "BRK%2EB", "a b": "a%20b", "*": "%2A", ">": "%3E", "é%": "%C3%A9%25"}
    lines = ["time,symbol,price,size", *(tick(0, symbol=symbol) for symbol in tokens), "cut"]
    candled.run(*to(broker), "--partitions=7", candled.write("X.csv", "\n".join(lines)))
    subjects = broker.api("STREAM.INFO.TICKS", subjects_filter=">")["state"]["subjects"]
    wanted = {f"ticks.{zlib.crc32(name.encode()) % 7}.{token}" for name, token in tokens.items()}
    assert set(subjects) == {*wanted, "ticks.0.%"}
    serve(candled, broker)
    drain(candled, broker)
    assert {symbol for (symbol,) in candled.bars("symbol")} == set(tokens)
    assert counts(candled) == (5, 1)


def test_formats_and_headers_mix_and_outlast_a_restart(candled, broker):
    daemon = serve(candled, broker)
    json = f'{{"time":{T},"symbol":"J","price":3,"size":1}}'
    reach(candled, broker.publish(tick(0), json, "symbol,size,price,time"))
    daemon.kill()
    daemon = serve(candled, broker)
    reach(candled, broker.publish(f"C,5,2,{T}\r\n", f"t,symbol=L price=4,size=1 {T}000000000", ""))
    daemon.kill()
    serve(candled, broker)
    last = broker.publish(
        f"#candled symbol=H prefix=x:\n{T},6,1",
        b"#candled symbol=F format=f64\n" + struct.pack("<6d", T, 7, 7, 7, 7, 1),
        f"C,5,2,{T}",
        f"time,price,symbol\n{T},8,U".encode("utf-16"),
    )
    reach(candled, last)
    assert candled.bars("symbol, close, volume", "1d") == [
        *[("A", 1, 1), ("C", 2, 10), ("F", 7, 1), ("J", 3, 1)],
        *[("L", 4, 1), ("U", 8, 0), ("x:H", 6, 1)],
    ]
    assert counts(candled) == (8, 0)


BAD = {
    "binary": (b"\0\1\2\xff", 1),
    "words": ("oops,sorry", 1),
    "cut json": ('{"time":', 1),
    "hello": (f"#candled db=/x\n{tick(0)}", 1),
    "short f64": ("#candled format=f64 symbol=A\nabc", 1),
    "no symbol": (f"{T},1,1", 1),
    "long line": ("9" * 70000, 1),
    "too much volume": ("\n".join([tick(0, size=2**62)] * 3), 3),
    "too long a record": (f"#candled symbol=B span=1w\n{T},1,1,1,1,1", 1),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_message_costs_only_its_own_lines(candled, broker, kind):
    body, lines = BAD[kind]
    last = broker.publish(body, *map(tick, range(40)), body, *map(tick, range(40)))
    serve(candled, broker)
    reach(candled, last)
    assert counts(candled) == (80, 2 * lines)
    assert candled.ticks() == 80
    assert len(candled.query("SELECT * FROM rejects")) == 2


def test_a_bad_first_line_costs_no_other_of_its_message(candled, broker):
    serve(candled, broker)
    reach(candled, broker.publish(f"{T},A\n{tick(0)}\n{tick(1)}"))
    assert counts(candled) == (2, 1)


def test_a_message_of_many_chunks_lands_whole(candled, broker):
    last = broker.publish(*["\n".join(map(tick, range(9000)))] * 12)
    serve(candled, broker, "--chunk-kib=32", "--commit-ms=0")
    seen = set()
    wait_until(lambda: seen.add(candled.ticks()) or max(seen) >= 9000 * last)
    assert seen <= {9000 * whole for whole in range(last + 1)}


def test_more_layouts_than_are_cached_are_all_read(candled, broker):
    messages = [f"#candled symbol=S{i % 300}\n{T},1,1" for i in range(600)]
    last = broker.publish(tick(0), *messages, tick(1))
    serve(candled, broker)
    reach(candled, last)
    assert counts(candled) == (602, 0)
    assert len(candled.bars(interval="1d")) == 301


def test_json_keeps_a_key_that_one_symbol_lacks(candled, broker):
    lines = [
        f'{{"ts":{T},"sym":"A","px":1,"qty":2,"side":"buy"}}',
        f'{{"ts":{T},"sym":"B","px":1}}',
        f'{{"ts":{T},"sym":"B","px":1,"qty":3,"side":"buy"}}',
        '{"sym":"C","event":"heartbeat"}',
    ]
    candled.run("ingest", "--db=direct.db", candled.write("X.json", "\n".join(lines)))
    candled.run(*to(broker), "X.json")
    serve(candled, broker)
    drain(candled, broker)
    assert candled.bars() == candled.bars(db="direct.db")


@pytest.mark.parametrize("asked_by", ["source", "send"])
def test_dedup_drops_what_is_published_again(candled, broker, asked_by):
    rows = "".join(f"{tick(i)},{i}\n" for i in range(500))
    candled.write("X.csv", "time,symbol,price,size,id\n" + rows)
    serve(candled, broker, extra="dedup = yes" if asked_by == "source" else "")
    for prefix in ("x:", "y:", "x:", "y:"):
        candled.run(*to(broker), "--prefix", prefix, *["--dedup"] * (asked_by == "send"), "X.csv")
        drain(candled, broker)
    assert candled.query("SELECT accepted, duplicate FROM sources") == [(1000, 1000)]


def test_a_pipe_is_published_before_it_ends(candled, broker):
    serve(candled, broker)
    sender = candled.start(*to(broker), "-", stdin=subprocess.PIPE, bufsize=0)
    for count in (1, 2):
        sender.stdin.write(f"{tick(count)}\n".encode())
        reach(candled, count)
    sender.stdin.close()
    assert sender.wait(PATIENCE_S) == 0


def test_a_broker_that_is_away_is_retried(candled, broker):
    broker.publish(tick(0))
    broker.kill()
    daemon = serve(candled, broker)
    daemon.wait_for_log("retrying")
    for second in (1, 2):
        broker.kill()
        broker.start()
        broker.info()
        reach(candled, broker.publish(tick(second)))
    assert counts(candled) == (3, 0)
    daemon.stop()


def test_a_recreated_stream_is_read_only_under_a_new_name(candled, broker):
    daemon = serve(candled, broker)
    reach(candled, broker.publish(tick(0)))
    broker.api("STREAM.DELETE.TICKS")
    broker.create().publish(tick(1), tick(2), tick(3))
    daemon.wait_for_log("TICKS was recreated")
    assert candled.ticks() == 1
    candled.write("a.ini", section([broker], name="b"))
    daemon.process.send_signal(signal.SIGHUP)
    reach(candled, 3)
    assert candled.ticks() == 4


def test_dropped_messages_are_reported_and_the_rest_is_read(candled, broker):
    daemon = serve(candled, broker)
    reach(candled, broker.publish(tick(0)))
    daemon.stop()
    last = broker.publish(*map(tick, range(5)))
    broker.api("STREAM.PURGE.TICKS", keep=2)
    daemon = serve(candled, broker)
    reach(candled, last)
    assert "dropped messages 2 to 4" in daemon.log
    assert "dropped messages 2 to 4" in candled.query("SELECT reason FROM rejects")[0][0]
    assert candled.ticks() == 3


def test_messages_dropped_under_a_slow_reader_are_reported(candled, broker):
    daemon = serve(candled, broker)
    reach(candled, broker.publish(tick(0)))
    daemon.process.send_signal(signal.SIGSTOP)
    broker.publish(*["\n" * 500000] * 20)  # More than the broker sends ahead.
    broker.api("STREAM.PURGE.TICKS")
    broker.publish(tick(1))
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_log("to 21, and any ticks")
    reach(candled, 22)
    assert candled.ticks() == 2


def test_a_quiet_subject_keeps_up_with_its_stream(candled, broker):
    daemon = serve(candled, broker, subject="ticks.0.>")
    broker.publish(tick(0))
    reach(candled, broker.publish(tick(1), tick(2), subject="ticks.1.B"))
    daemon.stop()
    broker.api("STREAM.PURGE.TICKS")
    daemon = serve(candled, broker, subject="ticks.0.>")
    reach(candled, broker.publish(tick(3)))
    assert "dropped" not in daemon.log
    assert candled.ticks() == 2


def test_no_change_of_a_source_skips_or_repeats_ticks(candled, broker):
    broker.publish(tick(0, symbol="B"), subject="ticks.1.B")
    daemon = serve(candled, broker, subject="ticks.0.>")
    reach(candled, broker.publish(tick(0)))

    def change(*sections):
        candled.write("a.ini", "".join(sections))
        daemon.process.send_signal(signal.SIGHUP)

    change(section([broker], "ticks.>"))
    daemon.wait_for_log("ticks.> overlaps ticks.0.>, which this database has read")
    change(section([broker], "ticks.1.>"), section([broker], "ticks.0.>", "renamed"))
    broker.publish(tick(1))
    wait_until(lambda: candled.ticks() >= 3)
    change(section([broker], "ticks.0.>", "b"), section([broker], "ticks.0.>", "c"))
    daemon.wait_for_log("is reading")
    reach(candled, broker.publish(tick(2)))
    daemon.stop()
    assert candled.bars("symbol, count", "1d") == [("A", 3), ("B", 1)]


def test_a_stream_that_forgets_what_it_delivers_is_refused(candled):
    broker = Broker(candled, *free_ports(1)).create(retention="interest")
    daemon = serve(candled, broker)
    daemon.wait_for_log("its retention must be 'limits'")
    assert broker.info()["state"]["consumer_count"] == 0


@pytest.mark.parametrize("user", ["", "ann"])
def test_credentials_work_and_reach_no_log(candled, user):
    secret = "hunter2hunter2"
    args = ["--user", user, "--pass", secret] if user else ["--auth", secret]
    login = {"user": user, "pass": secret} if user else {"auth_token": secret}
    broker = Broker(candled, *free_ports(1), *args, login=login).create()
    right = f"{user}:{secret}".lstrip(":")
    candled.write("login", right + "x\n")
    daemon = serve(candled, broker, extra="broker-credentials = login")
    daemon.wait_for_log("Authorization Violation")
    send = [*to(broker), "--broker-credentials=login", candled.write("X.csv", tick(0))]
    said = candled.run(*send, status=1).said
    candled.write("login", right + "\n")
    said += candled.run(*send).said
    said += candled.run(*send, f"--broker=nats://{right}@{broker.address}", status=2).said
    reach(candled, 1)
    assert secret not in said + daemon.log


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_trusts_only_the_given_authority(candled, broker):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    command = [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=candled.folder, check=True, capture_output=True)
    broker.kill()
    broker.args += ["--tls", "--tlscert", "ca.pem", "--tlskey", "key.pem"]
    broker.start()
    broker.address = f"tls://{broker.address}"
    serve(candled, broker, extra="broker-ca = ca.pem")
    assert "certificate" in candled.run(*to(broker), "-", stdin=tick(0), status=1).err
    candled.run(*to(broker), "--broker-ca=ca.pem", "-", stdin=tick(0))
    reach(candled, 1)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--subject=ticks.*", "is not like ticks"),
        ("--jetstream=a.b", "is not one word"),
        ("--stream=s", "is for a daemon"),
        ("--jetstream=OTHER", "has no stream OTHER"),
        ("--subject=other", "no stream takes the subjects other.>"),
    ],
)
def test_send_names_what_is_wrong(candled, broker, option, cause):
    done = candled.run(*to(broker), option, "--retry-s=0", "-", stdin=tick(0), status=None)
    assert done.returncode in (1, 2)
    assert cause in done.err


def test_a_cluster_that_loses_a_broker_and_a_daemon_gives_the_same_bars(candled, rng):
    # Many equal times, so that a symbol's ticks out of order would change its bars.
    lines = [
        tick(i // 400, rng.randrange(1, 999), f"S.{rng.randrange(20)}", rng.randrange(9)) + "\n"
        for i in range(120000)
    ]
    calm = candled.serve("--db=calm.db")
    assert calm.send("".join(lines)).startswith("done accepted=120000 ")
    nodes = start_cluster(candled)

    def shard(number):
        config = candled.write(f"{number}.ini", section(nodes, f"ticks.{number}.>"))
        return candled.serve("--config", config, f"--db={number}.db")

    daemons = [shard(0), shard(1)]
    sender = candled.start(*to(*nodes), "--partitions=2", "-", stdin=subprocess.PIPE)

    def feed(part):
        sender.stdin.write("".join(lines[part * 30000 : (part + 1) * 30000]).encode())
        sender.stdin.flush()

    leader = nodes[0].info()["cluster"]["leader"]
    victim, *others = sorted(nodes, key=lambda node: f"n{node.port}" != leader)
    feed(0)
    wait_until(lambda: candled.ticks("0.db") and candled.ticks("1.db"))
    feed(1)
    victim.kill()
    daemons[0].kill()
    feed(2)
    shard(0)
    victim.start()
    feed(3)
    sender.stdin.close()
    assert sender.wait(PATIENCE_S) == 0
    drain(candled, others[0], "0.db")
    drain(candled, others[0], "1.db")
    candled.run("merge", "--db=all.db", "0.db", "1.db")
    assert candled.bars(db="all.db") == candled.bars(db="calm.db")

    config = section(nodes, "ticks.0.>") + section(nodes, "ticks.1.>", "b")
    candled.serve("--config", candled.write("all.ini", config), "--db=all.db")
    candled.run(*to(*nodes), "--partitions=2", "-", stdin=tick(0))
    wait_until(lambda: candled.query("SELECT * FROM daily WHERE symbol = 'A'", db="all.db"))
    assert candled.ticks("all.db") == 120001
