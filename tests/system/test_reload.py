"""SIGHUP puts good settings in force, and leaves the old ones if the new are bad."""

import signal
import socket

import pytest
from harness import wait_until

T = 1736173800
TICK = f"{T},A,1,1\n"


def serve(candled, config, *args):
    return candled.serve("--config", candled.write("c.ini", config), *args)


def reload(candled, daemon, config):
    candled.write("c.ini", config)
    return daemon.reload()


def test_new_connections_get_the_new_options_and_open_ones_keep_theirs(candled):
    daemon = serve(candled, "prefix = old:")
    with daemon.connect() as early:
        early.send(TICK)
        wait_until(candled.ticks)
        assert reload(candled, daemon, "prefix = new:")
        early.send(TICK)
        early.finish()
    daemon.send(TICK)
    assert candled.bars("symbol, count", "1d") == [("new:A", 1), ("old:A", 2)]
    daemon.stop()


def test_a_flag_still_overrides_the_file(candled):
    daemon = serve(candled, "", "--prefix", "flag:")
    assert reload(candled, daemon, "prefix = file:")
    daemon.send(TICK)
    assert candled.bars("symbol", "1d") == [("flag:A",)]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("no-such-key = 1", "no-such-key"),
        ("token-file = missing", "missing"),
        ("zone = Asia/Tokyo", "Asia/Tokyo"),
        ("[source taken]\nlisten = 127.0.0.1:{port}", "Address already in use"),
    ],
)
def test_bad_settings_change_nothing(candled, bad, words):
    daemon = serve(candled, "prefix = old:")
    daemon.send(TICK)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bad = bad.format(port=taken.getsockname()[1])
        config = f"prefix = new:\nmax-symbols = 1\n{bad}\n[source new]\nlisten = unix:new.sock"
        assert not reload(candled, daemon, config)
    assert words in daemon.log
    assert not (candled.folder / "new.sock").exists()
    daemon.send(f"{T},B,1,1\n")
    assert candled.bars("symbol, start_s % 86400", "1d") == [("old:A", 0), ("old:B", 0)]
    assert reload(candled, daemon, "")
    daemon.stop()


def test_listeners_come_and_go_and_their_clients_stay(candled):
    section = f"[source {{0}}]\nlisten = unix:{candled.folder}/{{0}}.sock\n"
    daemon = serve(candled, section.format("a"))
    with daemon.connect(daemon.address_of("a")) as client:
        client.send(TICK)
        wait_until(candled.ticks)
        assert reload(candled, daemon, section.format("b"))
        assert not (candled.folder / "a.sock").exists()
        client.send(TICK)
        assert client.finish().startswith("done accepted=2 ")
    for address in (daemon.address, daemon.address_of("b")):
        assert daemon.send(TICK, address).startswith("done accepted=1 ")
    daemon.stop()


def test_new_markets_and_intervals_reach_a_connection_that_is_open(candled):
    daemon = serve(candled, "intervals = 1d", "--commit-ms", 200)
    with daemon.connect() as client:
        client.send(TICK)
        wait_until(lambda: candled.status()["connections"] == 1)
        market = "[market india]\nsymbols = I*\nzone = Asia/Kolkata\nintervals = 1h"
        assert reload(candled, daemon, "intervals = 1d\n" + market)
        client.send(f"{T - 1},I,1,1\n{T},I,2,1\n")
        assert client.finish().startswith("done accepted=3 ")
    assert candled.bars("symbol, start_s, close") == [
        ("A", T - T % 86400, 1),
        ("I", T - 3600, 1),
        ("I", T, 2),
    ]


def test_a_new_token_replaces_the_old(candled):
    old, new = "o" * 16, "n" * 16
    daemon = serve(candled, "token-file = " + candled.write("token", old))
    candled.write("token", new)
    assert daemon.reload()
    assert daemon.send(f"#candled token={old}\n{TICK}") == "error the token is wrong\n"
    assert daemon.send(f"#candled token={new}\n{TICK}").startswith("done accepted=1 ")


def test_a_folder_and_a_limit_can_be_added(candled):
    daemon = serve(candled, "")
    candled.write("in/a.csv", TICK)
    assert reload(candled, daemon, "watch = in\nmax-symbols = 1")
    wait_until(candled.ticks)
    assert daemon.send(f"{T},B,1,1\n").startswith("done accepted=0 rejected=1 ")


def test_a_key_that_takes_a_restart_is_named(candled):
    daemon = serve(candled, "")
    assert reload(candled, daemon, "db = other.db")
    assert "a change of 'db' takes a restart" in daemon.log
    daemon.send(TICK)
    assert candled.ticks() == 1


def test_reloads_among_flowing_ticks_change_no_bar(candled):
    candled.run("ingest", "--db", "file.db", candled.generate("a.csv", "--ticks", 30000))
    lines = (candled.folder / "a.csv").read_text().splitlines(keepends=True)
    daemon = serve(candled, "")
    with daemon.connect() as client:
        for at in range(0, len(lines), 1000):
            client.send("".join(lines[at : at + 1000]))
            daemon.process.send_signal(signal.SIGHUP)
            candled.run("status")
        assert client.finish().startswith("done accepted=30000 ")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.stop()
    assert candled.bars() == candled.bars(db="file.db")
