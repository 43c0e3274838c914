"""Whose database it is, and how its views are read."""

import contextlib
import sqlite3
import subprocess

import pytest

TICK = "time,price\n1736173800,1\n"


def change(candled, script):
    with contextlib.closing(sqlite3.connect(candled.folder / "candled.db")) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("command", [["ingest", "X.csv"], ["serve"], ["bars", "X"]])
@pytest.mark.parametrize("owner", ["newer candled", "another program", "not a database"])
def test_a_database_that_is_not_ours_is_refused_untouched(candled, command, owner):
    candled.write("X.csv", TICK)
    if owner == "newer candled":
        candled.run("ingest", "X.csv")
        change(candled, "PRAGMA user_version = 999")
    elif owner == "another program":
        change(candled, "CREATE TABLE bars (name)")
    else:
        candled.write("candled.db", "a letter that happens to have this name\n" * 40)
    before = (candled.folder / "candled.db").read_bytes()
    assert owner in candled.run(*command, status=1).err
    assert (candled.folder / "candled.db").read_bytes() == before


def test_a_second_daemon_is_refused(candled):
    candled.serve()
    assert "another candled daemon" in candled.run("serve", status=1).err


def test_the_stock_shell_reads_the_views_while_the_daemon_runs(candled):
    candled.serve("--symbol", "S").send(TICK)
    command = ["sqlite3", "-readonly", "candled.db", "SELECT symbol, day, close, vwap FROM daily"]
    assert subprocess.check_output(command, cwd=candled.folder) == b"S|2025-01-06|1.0|\n"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM bars WHERE symbol = 'X' AND interval = '1m' ORDER BY start_s DESC LIMIT 500",
        "SELECT * FROM bars WHERE symbol = 'X' AND interval = '1m' AND start_s >= 1736500000",
        "SELECT * FROM daily WHERE day = '2025-01-08'",
    ],
)
def test_the_usual_queries_do_not_read_all_history(candled, query):
    candled.run(
        "ingest", candled.generate("X", "--style", "ohlc", "--days", 60, "--start=2024-11-12")
    )
    steps = []
    with contextlib.closing(candled.connect()) as connection:
        connection.set_progress_handler(lambda: steps.append(1), 1000)
        assert connection.execute(query).fetchall()
    assert len(steps) * 1000 < len(candled.bars("1", "1m")) * 2


@pytest.mark.parametrize("days", ["= '2020-01-20'", "BETWEEN '2020-01-20' AND '2020-01-22'"])
def test_days_of_all_symbols_are_found_without_reading_other_days(candled, days):
    years = ["--symbols", 3, "--ticks", 50000, "--days", 2000, "--start=2018-01-01"]
    candled.run("ingest", "--intervals=1d", candled.generate("X", *years))
    steps = []
    with contextlib.closing(candled.connect()) as connection:
        connection.set_progress_handler(lambda: steps.append(1), 1)
        assert connection.execute(f"SELECT close FROM daily WHERE day {days}").fetchall()
    assert len(steps) < len(candled.bars("1", "1d"))
