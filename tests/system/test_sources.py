"""[source] sections, `serve --check`, and the daemon's markets in an `ingest`."""

import pytest
from harness import ROOT, wait_until

T = 1736173800
TICK = f"{T},A,1,1\n"
TOKYO = "[market tokyo]\nsymbols = J*\nzone = Asia/Tokyo\nintervals = 5m,1d\n"
TOKYO_DAY_S = 1736089200


def test_each_source_reads_with_its_own_options_over_the_general_ones(candled):
    config = """
        prefix = x:
        [source reversed]
        listen = 127.0.0.1:0
        columns = price,time
        symbol = R
        [source folder]
        watch = in
        prefix = f:
    """
    candled.write("etc/in/a.csv", TICK)
    daemon = candled.serve("--config", candled.write("etc/c.ini", config))
    daemon.send(TICK)
    daemon.send(f"2,{T}\n", daemon.address_of("reversed"))
    daemon.send(f"#candled symbol=H\n3,{T}\n", daemon.address_of("reversed"))
    wait_until(lambda: candled.ticks() == 4)
    assert candled.bars("symbol, close", "1d") == [("f:A", 1), ("x:A", 1), ("x:H", 3), ("x:R", 2)]


def test_a_folder_within_another_belongs_to_its_own_source(candled):
    config = "watch = in\n[source inner]\nwatch = in/a/b\nprefix = b:\n"
    config += "[source middle]\nwatch = in/a\nprefix = a:\n"
    for number, folder in enumerate(["in", "in/a", "in/a/b"]):
        candled.write(f"{folder}/x.csv", f"{T + number},X,1,1\n")
    daemon = candled.serve("--config", candled.write("c.ini", config))
    wait_until(lambda: candled.ticks() == 3)
    daemon.stop()
    assert candled.bars("symbol", "1d") == [("X",), ("a:X",), ("b:X",)]
    assert "error" not in daemon.log


@pytest.mark.parametrize(
    ("config", "status", "words"),
    [
        ("max-conections = 5", 2, "line 1: unknown option 'max-conections'"),
        ("max-connections = 0", 2, "from 1 to"),
        ("retain = 90d:1m", 2, "the interval goes first"),
        ("retain = 1m:9d, 1m:8d", 2, "given twice"),
        ("listen = 7410", 2, "not HOST:PORT"),
        ("listen = 127.0.0.1:9\n[source a]\nlisten = 127.0.0.1:9", 2, "given twice"),
        ("watch = .\n[source a]\nwatch = ./", 2, "given twice"),
        ("watch = missing", 1, "missing: No such file"),
        ("watch = c.ini", 1, "not a folder"),
        ("[source a]\nzone = UTC", 2, "cannot be given here"),
        ("[source a]\ncolumns = nonsense", 2, "[source a]: columns"),
        ("allow = 10.0.0.0/33", 2, "10.0.0.0/33"),
        ("token-file = c.ini", 2, "must hold one word"),
        ("db = missing/candled.db", 0, "missing/candled.db was not checked"),
        ("db = c.ini", 1, "not a database"),
    ],
)
def test_check_names_what_is_wrong(candled, config, status, words):
    config = candled.write("c.ini", config)
    assert words in candled.run("serve", "--check", "--config", config, status=status).err


def test_check_passes_the_shipped_settings_and_creates_nothing(candled):
    done = candled.run("serve", "--check", "--config", ROOT / "config/candled.ini", "--db", "x.db")
    assert "valid" in done.out
    assert list(candled.folder.iterdir()) == []


def test_check_compares_markets_with_a_running_daemons_database(candled):
    daemon = candled.serve()
    daemon.send(TICK)
    candled.run("serve", "--check", "--listen", daemon.address)
    assert "Asia/Tokyo" in candled.run("serve", "--check", "--zone", "Asia/Tokyo", status=1).err


def test_a_daemon_whose_port_is_taken_says_so(candled):
    done = candled.run("serve", "--db", "other.db", "--listen", candled.serve().address, status=1)
    assert "Address already in use" in done.err


def test_an_ingest_takes_the_markets_of_the_daemon_but_not_its_input_options(candled):
    candled.serve("--config", candled.write("c.ini", "prefix = x:\n" + TOKYO))
    candled.ingest(f"{T},J1,1,1\n")
    candled.ingest(f"{T},J2,1,1\n", "--intervals", "1d")
    candled.ingest(f"{T},J3,1,1\n", "--zone", "UTC", "--intervals", "1d")
    assert candled.bars("symbol, interval, start_s") == [
        ("J1", "1d", TOKYO_DAY_S),
        ("J1", "5m", T),
        ("J2", "1d", TOKYO_DAY_S),
        ("J3", "1d", T - T % 86400),
    ]
