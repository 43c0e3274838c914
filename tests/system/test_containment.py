"""A fault costs only what it touches, and what nobody waits for any more is not done."""

import contextlib
import shutil
import signal
import socket
import sqlite3
import subprocess
import time

import pytest
from format1 import HEADER, T, archive, events, ticks
from harness import PATIENCE_S, wait_until
from web import Web, trade

HUGE = f"{T + 1},A,99,{2**62}"
# A client that shuts its side down sooner than this after its request still reads the answer.
HALF_CLOSE_S = 0.3


def deliver(web, way, text, **options):
    if way == "http":
        return web.write(text, path="/ticks", status=None, **options).text
    words = [f"{key}={value}" for key, value in options.items()] + ["stream=s"] * (way == "stream")
    return web.send(" ".join(["#candled", *words]) + "\n" + text)


def rejects(candled):
    return candled.query("SELECT line, text FROM rejects ORDER BY id")


WAYS = pytest.mark.parametrize("way", ["socket", "stream", "http"])


@WAYS
def test_a_tick_of_too_much_volume_is_rejected_alone(candled, way):
    lines = [f"{T},A,5,{2**62}", f"{T},B,1,1", HUGE, f"{T},A,x,1", f"{T + 2},A,6,1", f"{T},C,1,1"]
    deliver(Web(candled), way, "\n".join(lines) + "\n")
    assert candled.bars("symbol, high, count", "1m") == [("A", 6, 2), ("B", 1, 1), ("C", 1, 1)]
    assert [text for _, text in rejects(candled)] == lines[2:4]
    assert [line for line, _ in rejects(candled)] == [3, 4]


@WAYS
def test_a_tick_with_the_other_kind_of_id_is_rejected_alone_and_its_id_stays_free(candled, way):
    candled.ingest(archive([0]), "--preset=binance-trades", "--symbol=A")
    web = Web(candled)
    bad = events("A", [2], "aggTrade")
    text = events("A", [0, 1]) + bad + events("B", [2], "aggTrade") + events("A", [1])
    deliver(web, way, text, preset="binance-stream")
    assert candled.bars("symbol, close, count", "1m") == [("A", 2, 2), ("B", 3, 1)]
    assert rejects(candled) == [(3, bad.strip())]
    assert "accepted=1 " in deliver(web, "socket", events("A", [2]), preset="binance-stream")


def test_a_feed_of_both_kinds_of_id_keeps_the_first_kind(candled):
    text = "".join(events("A", [n]) + events("A", [n], "aggTrade") for n in range(3))
    assert "accepted=3 rejected=3 " in candled.serve("--preset=binance-stream").send(text)
    assert candled.bars("open, close, count", "1m") == [(1, 3, 3)]


def test_ties_keep_their_order_beside_a_rejected_tick(candled):
    rows = [(5, 1, 2**62), (1, 2, 1), (7, 3, 2**62), (3, 4, 1)]
    text = "".join(f"{T},A,{price},{size},{n},N\n" for n, price, size in rows)
    candled.serve("--dedup").send("time,symbol,price,size,id,exchange\n" + text)
    assert candled.bars("open, close, count", "1m") == [(2, 1, 3)]


def test_a_connection_goes_on_after_a_rejected_tick_and_counts_it_as_a_record(candled):
    with candled.serve().connect() as client:
        client.send(f"#candled stream=s\n{HUGE}\n{HUGE}\n")
        client.wait_for_ack(2)
        client.send(f"{HUGE}\n{T},A,1,1\n")
        assert "done accepted=2 rejected=2 " in client.finish()
    assert rejects(candled) == [(2, HUGE), (3, HUGE)]


def test_a_file_with_too_much_volume_is_refused_whole(candled):
    candled.ingest(f"{HEADER}{T},B,1,1\n{HUGE}\n{HUGE}\n", status=1)
    assert candled.bars() == []


@contextlib.contextmanager
def write_lock(candled):
    other = sqlite3.connect(candled.folder / "candled.db", isolation_level=None, timeout=PATIENCE_S)
    with contextlib.closing(other):
        other.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def stuck(disk):
    disk.stuck = True
    try:
        yield
    finally:
        disk.stuck = False


def post(web, body):
    client = web.connect(f"127.0.0.1:{web.port}")
    client.send(f"POST /write HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n")
    client.send(body)
    return client


def give_up_on(web, body):
    with post(web, body):
        time.sleep(HALF_CLOSE_S)


def test_a_write_is_not_committed_for_a_client_that_has_given_up(candled):
    web = Web(candled)
    with write_lock(candled):
        give_up_on(web, trade("GONE", 1, T))
    web.write(trade("A", 1, T))
    web.stop()
    assert candled.bars("symbol", "1d") == [("A",)]


@pytest.mark.parametrize("obstacle", ["a lock", "a slow disk"])
def test_a_write_that_is_sent_again_after_a_late_answer_counts_once(candled, disk, obstacle):
    web = Web(candled, env=disk.env)
    body = trade("A", 1, T)
    with write_lock(candled) if obstacle == "a lock" else stuck(disk):
        give_up_on(web, body)
        give_up_on(web, body)
        last = post(web, body)
    with last:
        assert " 204 " in last.line()
    assert candled.ticks() == 1
    web.write(body)
    assert candled.ticks() == 2


def test_a_client_that_shuts_its_side_down_with_its_request_is_served(candled):
    with post(Web(candled), trade("A", 1, T)) as client:
        client.socket.shutdown(socket.SHUT_WR)
        assert " 204 " in client.line()
    assert candled.ticks() == 1


def damage(candled, find):
    """Overwrites the start of the page whose number `find` gives."""
    with contextlib.closing(sqlite3.connect(candled.folder / "candled.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
        (page,) = connection.execute(find).fetchone()
    with (candled.folder / "candled.db").open("r+b") as file:
        file.seek((page - 1) * page_bytes)
        file.write(b"\xff" * 64)


def test_a_damaged_page_costs_only_the_symbol_that_is_on_it(candled):
    candled.ingest(HEADER + ticks("A", range(3000)) + ticks("B", range(3000)), "--intervals=1m")
    leaves = "SELECT pageno FROM dbstat WHERE name = 'store_history_bars' AND pagetype = 'leaf'"
    damage(candled, f"{leaves} ORDER BY path LIMIT 1")
    assert "malformed" in candled.ingest(HEADER + ticks("A", [1]), "--add", status=1)["said"]
    daemon = candled.serve()
    assert "accepted=1 rejected=1 " in daemon.send(ticks("A", [1]) + ticks("B", [3000]))
    assert "malformed" in candled.query("SELECT reason FROM rejects")[0][0]
    assert "accepted=1 " in daemon.send(ticks("B", [3001]))
    daemon.stop()


def test_damage_in_every_tick_s_way_ends_the_daemon_with_the_cause(candled):
    candled.ingest(HEADER + ticks("A", [0]))
    damage(candled, "SELECT rootpage FROM sqlite_schema WHERE name = 'store_rejects'")
    daemon = candled.serve()
    with daemon.connect() as client:
        client.send(ticks("A", [1]) + "bad\n")
        assert daemon.process.wait(PATIENCE_S) == 1
    assert "malformed" in daemon.log


def replace(path):
    shutil.copy(path, f"{path}.new")
    shutil.move(f"{path}.new", path)


@pytest.mark.parametrize(
    ("name", "lose"),
    [("candled.db", "deleted"), ("candled.db-wal", "deleted"), ("candled.db", "replaced")],
)
def test_nothing_is_acknowledged_once_the_database_or_its_log_is_gone(candled, name, lose):
    web = Web(candled)
    path = candled.folder / name
    with web.connect() as client:
        client.send("#candled stream=s\n" + ticks("A", [0]))
        client.wait_for_ack(1)
        path.unlink() if lose == "deleted" else replace(path)
        client.send(ticks("A", [1]))
        wait_until(lambda: web.get("/healthz", status=None).status == 503)
        assert f"{name} was deleted or replaced" in web.get("/healthz", status=503).text
        web.write(trade("A", 1, T), status=503)
        web.kill()
        assert "ack" not in client.rest()
    if name.endswith("-wal"):
        assert candled.serve().send("#candled stream=s\n").startswith("ready 1 ")


def test_health_fails_for_a_deleted_database_although_no_tick_comes(candled):
    web = Web(candled)
    (candled.folder / "candled.db").unlink()
    wait_until(lambda: web.get("/healthz", status=None).status == 503, pause_s=0.05)


COMMANDS = {
    "delete": ["delete", "A"],
    "replace": ["ingest", "--replace", "new.csv"],
    "ingest": ["ingest", "new.csv"],
}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_commands_that_end_while_they_wait_for_a_daemon_are_withdrawn(candled, how):
    candled.ingest(HEADER + ticks("A", range(3)))
    candled.write("new.csv", HEADER + ticks("A", range(10, 14)))
    before = candled.bars()
    daemon = candled.serve()
    with write_lock(candled):
        waiting = [candled.start(*command) for command in COMMANDS.values()]
        time.sleep(0.3)  # Nothing shows when the daemon has them.
        for process in waiting:
            process.send_signal(how)
        time.sleep(0.3)
    assert 0 not in [process.wait(PATIENCE_S) for process in waiting]
    daemon.stop()
    assert candled.bars() == before


def test_a_command_that_is_interrupted_while_it_waits_for_another_is_withdrawn(candled):
    first = candled.start("ingest", "-", stdin=subprocess.PIPE, bufsize=0)
    first.stdin.write((HEADER + ticks("A", range(3))).encode())
    wait_until((candled.folder / "candled.db-wal").exists)
    second = candled.start("delete", "A", stderr=subprocess.PIPE)
    assert b"waiting for another candled" in second.stderr.readline()
    second.send_signal(signal.SIGINT)
    assert second.wait(PATIENCE_S) != 0
    first.stdin.close()
    assert (first.wait(PATIENCE_S), candled.ticks()) == (0, 3)


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["ingest", "replace"])
@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "through a daemon"])
def test_a_command_s_limits_hold_wherever_the_work_is_done(candled, daemon, options):
    candled.ingest(HEADER + ticks("A", [0]))
    if daemon:
        candled.serve()

    def ingest(name, text, *limits, status):
        return candled.run(
            "ingest", *options, *limits, candled.write(name, HEADER + text), status=status
        )

    said = ingest("b.csv", ticks("B", [0]), "--max-symbols=1", status=1).err
    assert "--max-symbols 1" in said and candled.ticks() == 1
    long = f"{T},B,1.{'0' * 2000},1\n"
    ingest("c.csv", ticks("B", range(30)) + long, "--max-line-bytes=1024", status=3)
    assert candled.ticks() == 31


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["ingest", "replace"])
def test_a_daemon_s_limit_of_symbols_holds_for_commands(candled, options):
    candled.serve("--max-symbols=1").send(ticks("A", [0]))
    name = candled.write("b.csv", HEADER + ticks("B", [0]))
    assert "--max-symbols 1" in candled.run("ingest", *options, name, status=1).err
    assert candled.ticks() == 1


def test_a_command_s_commit_bars_holds_through_a_daemon(candled):
    candled.serve("--chunk-kib=32")
    text = HEADER + ticks("A", range(20000))
    assert candled.ingest(text, "--commit-bars=500")["commits"] > 1
