"""Plain connections and named streams."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import reference
from harness import wait_until

T = 1736173800
TICK = f"{T},A,1,1\n"
DONE = "done accepted={} rejected={} duplicate=0 empty=0 filtered=0 outside=0"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0", "unix:{}/ticks.sock"])
def test_a_file_sent_down_a_socket_gives_the_bars_of_its_import(candled, listen):
    if "::1" in listen and not has_ipv6():
        pytest.skip("no IPv6 on the loopback")
    candled.generate("a.csv", "--style", "ohlc", "--ticks", 30000)
    candled.run("ingest", "--db", "file.db", "--symbol", "S", "a.csv")
    daemon = candled.serve("--symbol", "S", listen=listen.format(candled.folder))
    assert daemon.send((candled.folder / "a.csv").read_bytes()) == DONE.format(30000, 0) + "\n"
    assert candled.bars() == candled.bars(db="file.db")


@pytest.mark.parametrize("largest", [3, 200, 70000])
def test_packet_boundaries_change_no_bar(candled, rng, largest):
    ticks = reference.random_ticks(rng, min(largest * 60, 20000))
    data = (reference.HEADER + reference.as_csv(ticks)).replace("\n", "\r\n").encode()
    with candled.serve("--commit-ms", 0, "--threads", 3).connect() as client:
        at = 0
        while at < len(data):
            client.send(data[at : (at := at + rng.randint(1, largest))])
        assert client.finish().startswith(DONE.format(len(ticks), 0))
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


def test_bars_stay_whole_as_they_move_from_live_to_history(candled, rng):
    ticks = sorted(reference.random_ticks(rng, 900, span_s=5000))
    ticks += reference.random_ticks(rng, 100, span_s=5000)
    for half in (ticks[:500], ticks[500:]):
        daemon = candled.serve("--commit-ms", 0)
        with daemon.connect() as client:
            client.send("#candled stream=s\n" + reference.HEADER)
            sent = int(client.line().split()[1])
            for at in range(0, 500, 10):
                client.send(reference.as_csv(half[at : at + 10]))
                while client.line() != f"ack {sent + at + 10}":
                    pass
        daemon.kill()
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


def test_many_clients_at_once_all_count(candled):
    daemon = candled.serve()
    with ThreadPoolExecutor(40) as pool:
        replies = set(pool.map(daemon.send, [f"{T},S{i % 7},1,1\n" * 2000 for i in range(40)]))
    assert replies == {DONE.format(2000, 0) + "\n"}
    assert candled.ticks() == 80000


def test_the_current_bar_is_there_while_the_connection_stays_open_and_silent(candled):
    with candled.serve().connect() as client:
        client.send(TICK)
        wait_until(lambda: candled.ticks() == 1)
        assert client.finish() == DONE.format(1, 0) + "\n"


def test_a_last_line_with_no_newline_is_rejected(candled):
    assert candled.serve().send(TICK + f"{T},A,1,12").startswith(DONE.format(1, 1))
    assert "no newline" in candled.query("SELECT reason FROM rejects")[0][0]


def test_a_line_that_never_ends_is_rejected_and_the_next_is_read(candled):
    assert candled.serve().send(TICK + "9" * 5_000_000 + "\n" + TICK).startswith(DONE.format(2, 1))


@pytest.mark.parametrize(
    ("first", "word"),
    [
        ("GET / HTTP/1.1\n" * 200, "error "),
        (f"{T},1.5,2\n", "--symbol"),
        ("#candled db=/tmp/other.db\n", "cannot be given here"),
        ("#candled zone=Asia/Tokyo\n", "cannot be given here"),
        ("#candled symbl=A\n", "did you mean 'symbol'"),
    ],
    ids=lambda value: value[:12],
)
def test_a_start_that_cannot_be_read_gets_an_error(candled, first, word):
    reply = candled.serve().send(first)
    assert reply.startswith("error ")
    assert word in reply
    assert candled.bars() == []


def test_a_hello_says_how_its_own_lines_are_read(candled):
    daemon = candled.serve()
    daemon.send(f"#candled symbol=ES%20H5 columns=price,time\n2.5,{T}\n")
    daemon.send(TICK)
    assert candled.bars("symbol, close", "1d") == [("A", 1), ("ES H5", 2.5)]


def test_a_stream_counts_records_of_every_verdict_and_keeps_its_layout(candled):
    daemon = candled.serve()
    reply = daemon.send(f"#candled stream=s\nprice,symbol,time\n\n1,A,{T}\nbad,A,{T}\n").split("\n")
    assert reply[0] == "ready 0 0000000000000000"
    assert reply[-3:] == ["ack 2", DONE.format(1, 1) + " records=2 stream_rejected=1", ""]
    daemon.stop()
    assert candled.serve().send(f"#candled stream=s\n7,A,{T}\n").startswith("ready 2 ")
    assert candled.bars("close, count", "1d") == [(7, 2)]
    assert candled.query("SELECT name, kind, records FROM sources") == [("s", "stream", 3)]


def test_a_new_connection_of_a_stream_ends_the_old_one(candled):
    daemon = candled.serve()
    with daemon.connect() as old, daemon.connect() as new:
        old.send("#candled stream=s\n" + TICK * 3)
        assert (old.line()[:7], old.line()) == ("ready 0", "ack 3")
        new.send("#candled stream=s\n")
        assert new.line().startswith("ready 3 ")
        assert old.line() == "error superseded records=3"


def test_sigterm_drains_a_connection_that_finishes_in_time(candled):
    daemon = candled.serve("--commit-ms", 60000)
    with daemon.connect() as client, daemon.connect() as stream:
        client.send(TICK)
        stream.send("#candled stream=s\n")
        stream.line()
        daemon.process.send_signal(signal.SIGTERM)
        assert stream.line() == "error stopping records=0"
        client.send(TICK)
        assert client.finish().startswith(DONE.format(2, 0))
    daemon.stop()
    assert candled.ticks() == 2


def test_sigterm_tells_a_connection_that_stays_how_much_was_committed(candled):
    daemon = candled.serve()
    with daemon.connect() as client:
        client.send(TICK * 5 + TICK[:4])
        wait_until(lambda: candled.ticks() == 5)
        daemon.process.send_signal(signal.SIGTERM)
        assert client.rest() == "error stopping records=5\n"
    daemon.stop()


def test_systemd_is_told_when_the_daemon_is_ready(candled, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(candled.folder / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(candled.folder / "notify"))
        candled.serve()
        assert manager.recv(4096) == b"READY=1"
