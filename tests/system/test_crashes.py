"""kill -9 at seeded points, then the same command again, gives the bars of an undisturbed run."""

import gzip
import sqlite3

import pytest
from harness import LONG, wait_until

TICKS = 150_000
ROUNDS = 20 if LONG else 1
KILLS = 4
STEPS = ["--chunk-kib", 32, "--commit-bars", 1]


@pytest.fixture
def wanted(candled):
    candled.generate("a.csv", "--ticks", TICKS, "--days", 1, "--shuffle", "--symbols", 1)
    candled.run("ingest", "--db", "whole.db", "a.csv")
    return candled.bars(db="whole.db")


def committed(candled, db):
    try:
        return candled.query("SELECT total(records) FROM sources", db=db)[0][0]
    except sqlite3.OperationalError:  # It is still being created.
        return 0


def kill_points(rng):
    return sorted(rng.randrange(1, TICKS // 2) for _ in range(KILLS))


def kill_at(candled, db, process, point):
    """Whether that left the work unfinished."""
    wait_until(lambda: committed(candled, db) >= point)
    process.kill()
    process.wait()
    assert candled.ticks(db) == committed(candled, db)
    return committed(candled, db) < TICKS


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_a_killed_import_continues(candled, rng, wanted, name):
    candled.write("a.csv.gz", gzip.compress((candled.folder / "a.csv").read_bytes(), 1))
    interrupted = 0
    for db in (f"{number}.db" for number in range(ROUNDS)):
        command = ["ingest", "--db", db, *STEPS, name]
        for point in kill_points(rng):
            interrupted += kill_at(candled, db, candled.start(*command), point)
        candled.run(*command)
        assert candled.bars(db=db) == wanted
    assert interrupted > 0


@pytest.mark.parametrize("victim", ["daemon", "sender"])
def test_a_killed_stream_resumes(candled, rng, wanted, victim):
    interrupted = 0
    for db in (f"{number}.db" for number in range(ROUNDS)):
        address = f"unix:{candled.folder}/ticks.sock"
        send = ["send", "--to", address, "--stream", "s", "a.csv"]
        daemon, sender = None, None
        for point in [*kill_points(rng), None]:
            daemon = daemon or candled.serve("--db", db, *STEPS, listen=address)
            sender = sender or candled.start(*send)
            if point and victim == "daemon":
                interrupted += kill_at(candled, db, daemon.process, point)
                daemon = None
            elif point:
                wait_until(lambda db=db, point=point: committed(candled, db) >= point)
                sender.kill()
                interrupted += sender.wait() != 0
                sender = None
        assert sender.wait() == 0
        daemon.stop()
        assert candled.bars(db=db) == wanted
    assert interrupted > 0
