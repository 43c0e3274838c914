"""kill -9 at seeded points, then the same command again, gives the bars of an undisturbed run."""

import gzip
import subprocess
import time
from collections import Counter

import pytest
from harness import LONG, wait_until

TICKS = 150_000 if LONG else 60_000
ROUNDS = 10 if LONG else 1
MIXED_KILLS = 200 if LONG else 6
KILLS = 4
STEPS = ["--chunk-kib", 32, "--commit-bars", 1]


@pytest.fixture
def wanted(candled):
    candled.generate("a.csv", "--ticks", TICKS, "--days", 1, "--shuffle", "--symbols", 1)
    candled.run("ingest", "--db", "whole.db", "a.csv")
    return candled.bars(db="whole.db")


def kill_points(rng):
    return sorted(rng.randrange(1, TICKS // 2) for _ in range(KILLS))


def kill_at(candled, db, process, point):
    """Whether that left the work unfinished."""
    wait_until(lambda: candled.records(db) >= point)
    process.kill()
    process.wait()
    assert candled.ticks(db) == candled.records(db)
    return candled.records(db) < TICKS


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
                wait_until(lambda db=db, point=point: candled.records(db) >= point)
                sender.kill()
                interrupted += sender.wait() != 0
                sender = None
        assert sender.wait() == 0
        daemon.stop()
        assert candled.bars(db=db) == wanted
    assert interrupted > 0


def kill_in_mixed_work(candled, rng, db, kills):
    """A stream, an import, a watched archive, and a watched file that grows and is rotated, each
    with its own symbol. Returns the names of the sources that kills caught half way."""
    data = (candled.folder / "a.csv").read_bytes()
    candled.write(f"{db}-in/packed/a.csv.gz", gzip.compress(data, 1))
    growing = candled.folder / candled.write(f"{db}-in/growing/a.csv", "")
    sections = (
        f"[source {name}]\nwatch = {db}-in/{name}\nsymbol = {name}\n"
        for name in ("packed", "growing")
    )
    options = ["--db", db, *STEPS, "--config", candled.write("c.ini", "".join(sections))]
    address = f"unix:{candled.folder}/ticks.sock"
    ingest = ["ingest", "--db", db, *STEPS, "--symbol", "file", "a.csv"]
    sender = candled.start("send", "--to", address, "--stream", "s", "--symbol", "s", "a.csv")
    ends = sorted(rng.randrange(1000, len(data)) for _ in range(kills))
    caught, written = [], 0
    for end in [*ends, len(data)]:
        before = candled.records(db)
        # Some die while they start, and the rest soon after a commit.
        daemon = candled.start("serve", "--listen", address, *options, stderr=subprocess.DEVNULL)
        importer = candled.start(*ingest, stderr=subprocess.DEVNULL)
        with growing.open("ab") as file:
            file.write(data[written:end])
        if end == len(data):
            break
        if data.count(b"\n", written, end) > 0 and rng.random() < 0.8:
            wait_until(lambda before=before: candled.records(db) > before)
        written = end
        time.sleep(rng.uniform(0, 0.03))
        for process in (daemon, importer):
            process.kill()
            process.wait()
        growing = growing.rename(growing.with_name(f"a.csv.{end}"))
        if candled.records(db) > 0:
            caught += candled.query("SELECT name FROM sources WHERE records < ?", TICKS, db=db)
    assert (sender.wait(), importer.wait()) == (0, 0)
    wait_until(lambda: candled.records(db) >= 4 * TICKS)
    daemon.terminate()
    assert daemon.wait() == 0
    return [name.removeprefix(f"{db}-in/").split("/")[0] for (name,) in caught]


def test_streams_imports_and_watched_files_at_once_count_once_through_kills(candled, rng):
    candled.generate("a.csv", "--style", "ohlc", "--ticks", TICKS, "--days", 1)
    rows = (candled.folder / "a.csv").read_text().splitlines()[1:]
    candled.write("a.csv", "".join(",".join(row.split(",")[:2]) + ",1\n" for row in rows))
    candled.run("ingest", "--db", "whole.db", "a.csv")
    wanted = [bar[1:] for bar in candled.bars(db="whole.db")]
    caught = Counter()
    for first in range(0, MIXED_KILLS, 10):
        db = f"{first}.db"
        caught.update(kill_in_mixed_work(candled, rng, db, min(10, MIXED_KILLS - first)))
        assert [bar[1:] for bar in candled.bars(db=db)] == wanted * 4
    print(f"caught half way by {MIXED_KILLS} kills: {caught}")
    assert len(caught) >= (4 if LONG else 1)
