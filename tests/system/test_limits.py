"""Each limit, and clients that are many, slow, rude or fast."""

import contextlib
import os
import resource
import socket
import struct
import subprocess

import pytest
import reference
from harness import LONG, wait_until

T = 1736173800
TICK = f"{T},A,1,1\n"
ONE = "done accepted=1 rejected=0 "


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def test_a_connection_too_many_is_told_so_and_gets_in_later(candled):
    daemon = candled.serve("--max-connections", 2)
    with daemon.connect() as first, daemon.connect():
        assert (
            daemon.send(TICK) == "error busy: all 2 connections of --max-connections are in use\n"
        )
        send = ["send", "--to", daemon.address, "--stream", "s", candled.write("a.csv", TICK)]
        sender = candled.start(*send, stderr=subprocess.PIPE)
        assert b"busy" in sender.stderr.readline()
        first.finish()
        assert sender.wait() == 0
    assert candled.ticks() == 1


def test_a_symbol_too_many_costs_a_connection_only_its_own_ticks(candled):
    daemon = candled.serve("--max-symbols", 2)
    daemon.send(f"{T},A,1,1\n{T},B,1,1\n")
    assert daemon.send(f"{T},C,1,1\n{TICK}{T},C,1,1\n").startswith("done accepted=1 rejected=2 ")
    assert "--max-symbols 2" in candled.query("SELECT reason FROM rejects")[0][0]
    assert "--max-symbols 2" in candled.ingest(f"{TICK}{T},D,1,1\n", status=1)["said"]
    assert candled.bars("symbol, count", "1d") == [("A", 2), ("B", 1)]


def test_a_line_one_byte_too_long_is_rejected(candled):
    fits, too_long = (f"{T},A,1.".ljust(length - 2, "0") + ",1\n" for length in (64, 65))
    reply = candled.serve("--max-line-bytes", 64).send((TICK + fits + too_long) * 100)
    assert reply.startswith("done accepted=200 rejected=100 ")
    assert "--max-line-bytes" in candled.query("SELECT reason FROM rejects")[0][0]


def test_only_a_client_with_no_first_line_is_timed_out(candled):
    daemon = candled.serve("--first-line-s", 1)
    with daemon.connect() as idle, daemon.connect() as silent, daemon.connect() as halting:
        idle.send("time,symbol,price,size\n")
        halting.send(TICK[:5])
        assert silent.rest() == halting.rest() == "error no line came within --first-line-s\n"
        idle.send(TICK)
        assert idle.finish().startswith(ONE)


def test_unfinished_lines_are_bounded_and_cost_an_ordinary_client_nothing(candled):
    daemon = candled.serve("--max-buffer-mib", 4)
    with contextlib.ExitStack() as stack:
        hoarders = [stack.enter_context(daemon.connect()) for _ in range(40)]
        for client in hoarders:
            client.send(TICK + "9" * 60000)
        daemon.wait_for_log("busy: unfinished lines have filled --max-buffer-mib")
        with daemon.connect() as client:
            client.send(TICK + TICK[:8])
            wait_until(lambda: candled.ticks() == 41)
            client.send(TICK[8:])
            assert client.finish().startswith("done accepted=2 ")
        replies = [client.finish() for client in hoarders]
    assert any(reply.endswith("--max-buffer-mib; records=1\n") for reply in replies)


def test_a_flood_of_bad_lines_fills_neither_the_log_nor_the_disk(candled):
    daemon = candled.serve()
    for _ in range(150):
        reply = daemon.send(TICK + f"{T},A,{'x' * 300},1\n" * 300)
        assert reply.startswith("done accepted=1 rejected=300 ")
    daemon.stop()
    assert daemon.log.count("\n") < 130
    assert "no more about clients" in daemon.log
    assert candled.query("SELECT count(*) FROM rejects") == [(10000,)]
    assert (candled.folder / "candled.db").stat().st_size < 6 << 20


@pytest.mark.parametrize("rival", ["sender", "import"])
def test_a_slow_feed_is_served_while_a_rival_never_pauses(candled, rival):
    daemon = candled.serve("--threads", 1, "--max-buffer-mib", 4, "--commit-bars", 2000)
    flood = ["generate", "--ticks", 10**9, "--days", 40000, "--start", "1985-01-01"]
    if rival == "sender":
        process = candled.start(*flood, "--to", daemon.address)
    else:
        source = candled.start(*flood, stdout=subprocess.PIPE)
        process = candled.start("ingest", "-", stdin=source.stdout)
    before = wait_until(candled.ticks)
    with daemon.connect() as slow:
        slow.send("#candled stream=slow\n")
        for count in range(1, 6):
            slow.send(TICK)
            slow.wait_for_ack(count)
    wait_until(lambda: candled.ticks() > before + 5)
    assert process.poll() is None


def test_a_thousand_connections_at_once_all_count_and_leave_nothing_open(candled, rng):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 1200:
        pytest.skip("too few open files are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    daemon = candled.serve(through=["prlimit", "--nofile=256:"])
    daemon.send("")  # libuv keeps a spare descriptor from its first client on.
    at_rest = descriptors(daemon)
    ticks = [(t + i, *rest) for i, (t, *rest) in enumerate(reference.random_ticks(rng, 2000))]
    ticks = list({tick[0]: tick for tick in ticks}.values())  # Equal times would go by arrival.
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect()) for _ in range(1000)]
        for number, client in enumerate(clients):
            hello = f"#candled stream=s{number}\n" * (number % 2)
            client.send(hello + reference.HEADER + reference.as_csv(ticks[number::1000]))
        wait_until(lambda: candled.ticks() == len(ticks))
        assert candled.status()["connections"] == 1000
        assert all("done accepted=" in client.finish() for client in clients)
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)
    wait_until(lambda: descriptors(daemon) <= at_rest)
    daemon.stop()


def test_one_byte_at_a_time_gives_the_same_bars(candled, rng):
    ticks = reference.random_ticks(rng, 100)
    with candled.serve().connect() as client:
        for byte in "#candled stream=s\n" + reference.HEADER + reference.as_csv(ticks):
            client.send(byte)
            os.sched_yield()
        assert "done accepted=100 rejected=0 " in client.finish()
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


def test_a_stream_that_is_reset_in_mid_line_resumes_exactly(candled, rng):
    ticks = reference.random_ticks(rng, 3000)
    daemon = candled.serve()
    for last in [False] * (300 if LONG else 20) + [True]:
        with daemon.connect() as client:
            client.send("#candled stream=s\n")
            stored = int(client.line().split()[1])
            rest = reference.HEADER + reference.as_csv(ticks[stored:])
            client.send(rest if last else rest[: rng.randrange(300 if LONG else 5000)])
            if last:
                assert client.finish().endswith(" records=3000 stream_rejected=0\n")
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)
    daemon.stop()


def test_a_client_that_never_reads_its_acks_is_served_and_holds_up_no_stop(candled, disk):
    """A Unix socket is full after a few hundred small writes. This disk makes commits quick."""
    daemon = candled.serve("--commit-ms", 0, listen=f"unix:{candled.folder}/s", env=disk.env)
    with daemon.connect() as client, contextlib.closing(candled.connect()) as reader:
        client.send("#candled stream=s\n")
        stored = "SELECT records FROM sources"
        for count in range(1, 601):
            client.send(TICK)
            wait_until(lambda n=count: reader.execute(stored).fetchone() == (n,), pause_s=0.0002)
        daemon.stop()
        assert client.rest().count("ack ") < 600
    assert candled.ticks() == 600


def test_a_low_limit_of_open_files_lowers_the_limit_of_connections(candled):
    daemon = candled.serve(through=["prlimit", "--nofile=128"])
    assert "leaves room for only 32 connections" in daemon.log
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect()) for _ in range(200)]
        assert all(client.line().startswith("error busy: all 32 ") for client in clients[32:])
        candled.ingest(TICK)
        clients[0].send(TICK)
        assert clients[0].finish().startswith(ONE)


def test_with_no_descriptor_left_open_connections_go_on_and_the_rest_recovers(candled):
    (candled.folder / "in").mkdir()
    daemon = candled.serve("--watch", "in")
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    with daemon.connect() as client:
        client.send("#candled stream=s\n" + TICK)
        client.wait_for_ack(1)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (0, limits[1]))
        daemon.wait_for_log("Too many open files")
        candled.write("in/a.csv", f"{T},W,1,1\n")
        importer = candled.start("ingest", candled.write("b.csv", f"{T},I,1,1\n"))
        with daemon.connect() as late:
            late.send(TICK)
            daemon.wait_for_log("new clients wait")
            client.send(TICK)
            client.wait_for_ack(2)
            resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
            assert late.finish().startswith(ONE)
    assert importer.wait() == 0
    wait_until(lambda: candled.ticks() == 5)
    daemon.stop()
