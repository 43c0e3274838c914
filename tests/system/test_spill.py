"""Imports whose bars wait in a temporary file, and feeds that fold on a grid of their own."""

import subprocess

import pytest
from harness import wait_until

T = 1736121600  # 2025-01-06
BARS = "SELECT symbol, interval, start_s, open, high, low, close, volume, count, last_ns FROM bars"
SMALL = ["--commit-bars", 300, "--chunk-kib", 32]
SPILLING = [*SMALL, "--spill-mib", 64]


def tape(rng, count, symbols, seconds, first_id=0):
    times = sorted(rng.randrange(seconds) for _ in range(count))
    return [
        f"{T + second},S{rng.randrange(symbols)},{rng.randrange(1, 99)},{rng.randrange(9)},{i}\n"
        for i, second in enumerate(times, first_id)
    ]


def write(candled, name, lines):
    return candled.write(name, "time,symbol,price,size,id\n" + "".join(lines))


def bars(candled, db):
    return sorted(candled.query(BARS, db=db))


@pytest.mark.parametrize("order", ["in order", "shuffled"])
@pytest.mark.parametrize("threads", [1, 3])
def test_spilled_bars_are_those_of_one_batch_and_take_one_commit(candled, rng, order, threads):
    lines = tape(rng, 20000, 40, 20000)
    if order == "shuffled":
        rng.shuffle(lines)
    path = write(candled, "a.csv", lines)
    candled.run("ingest", "--db", "whole.db", path)
    candled.run("ingest", "--db", "spilled.db", *SPILLING, "--threads", threads, path)
    assert bars(candled, "spilled.db") == bars(candled, "whole.db")
    assert not list(candled.folder.glob(".candled*"))


def test_a_spilled_file_that_is_refused_at_its_end_stores_nothing(candled, rng):
    candled.run("ingest", "--dedup", write(candled, "ids.csv", [f"{T + 30000},Z,1,1,1\n"]))
    lines = [line.rsplit(",", 1)[0] + "\n" for line in tape(rng, 20000, 40, 20000)]
    path = candled.write("b.csv", "".join(lines) + f"{T + 30001},Z,1,1\n")
    candled.run("ingest", *SPILLING, path, status=1)
    assert candled.ticks() == 1
    candled.run("ingest", *SMALL, path, status=1)
    assert candled.ticks() > 1


def test_a_symbol_with_many_bars_keeps_the_ids_of_every_day(candled):
    lines = [f"{T + 3 * i},A,{i % 7 + 1},1,{i}\n" for i in range(90000)]
    options = ["--dedup", "--intervals", "1s,1d"]
    candled.run("ingest", *options, write(candled, "a.csv", lines))
    candled.run("ingest", *options, write(candled, "b.csv", lines[1::7]))
    counts = "SELECT interval, sum(count), count(*) FROM bars GROUP BY 1"
    assert candled.query(counts) == [("1d", 90000, 4), ("1s", 90000, 90000)]


def test_a_file_fills_the_gaps_between_stored_bars(candled, rng):
    lines = tape(rng, 3000, 3, 200000)
    candled.run("ingest", "--db", "whole.db", "--dedup", write(candled, "all.csv", lines))
    for part in range(3):
        own = [line for i, line in enumerate(lines) if i // 50 % 3 == part]
        candled.run("ingest", "--db", "parts.db", "--dedup", write(candled, f"{part}.csv", own))
    assert bars(candled, "parts.db") == bars(candled, "whole.db")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_symbol_with_finer_intervals_gets_them_wherever_it_first_comes(candled, rng, threads):
    candled.run("ingest", "--intervals", "1s,90s", write(candled, "a.csv", [f"{T - 1},F,1,1,0\n"]))
    fast = [f"{T + 20000 + second},F,2,1,0\n" for second in range(180)]
    path = write(candled, "b.csv", tape(rng, 9000, 5, 20000) + fast + tape(rng, 9000, 5, 9))
    candled.run("ingest", "--intervals", "1d", "--chunk-kib", 32, "--threads", threads, path)
    counts = "SELECT interval, count(*), sum(count) FROM bars WHERE symbol = 'F' GROUP BY 1"
    assert candled.query(counts) == [("1d", 2, 181), ("1s", 181, 181), ("90s", 4, 181)]
    assert candled.query("SELECT DISTINCT interval FROM bars WHERE symbol != 'F'") == [("1d",)]


def test_a_file_for_each_day_gives_the_bars_of_one_file(candled):
    lines = [f"{T + day * 86400},S{s},{day + s + 1},1,0\n" for day in range(40) for s in range(3)]
    candled.run("ingest", "--db", "whole.db", write(candled, "all.csv", lines))
    for day in range(40):
        write(candled, f"in/{day:02}.csv", lines[3 * day : 3 * day + 3])
    candled.run("ingest", "--db", "days.db", "in")
    assert bars(candled, "days.db") == bars(candled, "whole.db")


def test_live_ticks_get_an_interval_that_is_added_before_their_commit(candled):
    config = candled.write("a.ini", "intervals = 1d\ncommit-ms = 60000")
    daemon = candled.serve("--config", config)
    with daemon.connect() as client:
        client.send("".join(f"{T + second},A,1,1\n" for second in range(5)))
        wait_until(lambda: candled.status()["commit_lag_ms"] > 0)
        candled.ingest(f"{T + 9},A,1,1\n", "--intervals", "1s")
        assert "rejected=0" in client.finish()
    counts = "SELECT interval, count(*), sum(count) FROM bars GROUP BY 1"
    assert candled.query(counts) == [("1d", 1, 6), ("1s", 6, 6)]


def test_a_pipe_goes_on_when_its_symbol_gets_a_finer_interval(candled):
    candled.serve()
    pipe = candled.start("ingest", "-", stdin=subprocess.PIPE, bufsize=0)
    pipe.stdin.write(f"{T - 99},A,1,1\n".encode())
    wait_until(candled.ticks)
    pipe.stdin.write(f"{T},A,1,1\n{T + 1},A,1,1\n".encode())
    candled.ingest(f"{T + 999},A,1,1\n", "--intervals", "1s")
    pipe.communicate(f"{T + 60},A,1,1\n{T + 61},A,1,1\n".encode())
    assert (pipe.returncode, candled.ticks()) == (0, 6)
    assert candled.bars(f"start_s - {T}, count", "1s")[-3:] == [(60, 1), (61, 1), (999, 1)]
