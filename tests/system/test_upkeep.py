"""status, backup and retention."""

import time

import pytest
from harness import wait_until

T = 1736173800
TICK = f"{T},A,1,1\n"
DAY_S = 86400


def test_status_gives_each_sources_counts_and_last_tick(candled):
    config = "[source quiet]\nlisten = 127.0.0.1:0\n[source folder]\nwatch = in\n"
    candled.write("in/a.csv", f"{T + 1},W,1,1\n")
    daemon = candled.serve("--config", candled.write("c.ini", config), "--backend", "cpu")
    daemon.send(TICK * 2 + "bad\n")
    daemon.send(f"#candled stream=s\n{T + 2},S,1,1\n")
    wait_until(lambda: candled.ticks() == 4)
    status = candled.status()
    assert {
        s["name"]: (s["accepted"], s["rejected"], s["last_tick"]) for s in status["sources"]
    } == {
        daemon.address: (2, 1, "2025-01-06T14:30:00Z"),
        "folder": (1, 0, "2025-01-06T14:30:01Z"),
        "s": (1, 0, "2025-01-06T14:30:02Z"),
        "quiet": (0, 0, None),
    }
    assert (status["backend"], status["failure"]) == ("cpu", None)
    assert status["database_bytes"] == (candled.folder / "candled.db").stat().st_size
    assert status["wal_bytes"] == (candled.folder / "candled.db-wal").stat().st_size
    assert status["pool_hits"] > 0
    text = candled.run("status").out
    for words in (status["reason"], "accepted=2 rejected=1", "stream s", "no tick yet", "lag"):
        assert words in text


def test_status_shows_the_lag_of_a_tick_that_is_still_waiting(candled):
    with candled.serve("--commit-ms", 60000).connect() as client:
        client.send(TICK)
        wait_until(lambda: candled.status()["commit_lag_ms"] > 50)
        assert candled.ticks() == 0


def test_status_fails_when_the_daemon_is_dead(candled):
    candled.serve().kill()
    assert "no daemon is serving candled.db" in candled.run("status", status=1).err


def test_a_backup_among_flowing_ticks_is_consistent_and_a_stream_resumes_on_it(candled):
    candled.run("ingest", "--db", "file.db", candled.generate("a.csv", "--ticks", 40000))
    lines = (candled.folder / "a.csv").read_text().splitlines(keepends=True)
    with candled.serve("--commit-ms", 0).connect() as client:
        client.send("#candled stream=s\n" + "".join(lines[:101]))
        client.wait_for_ack(100)
        backup = candled.start("backup", "copy.db")
        for at in range(101, len(lines) - 100, 20):
            client.send("".join(lines[at : at + 20]))
            if backup.poll() is not None:
                break
            client.wait_for_ack(at + 19)
    assert backup.wait() == 0
    assert candled.query("PRAGMA integrity_check", db="copy.db") == [("ok",)]
    totals = candled.query("SELECT sum(count) FROM bars GROUP BY interval", db="copy.db")
    assert totals == [(candled.records("copy.db"),)] * 3
    candled.run("send", "--to", candled.serve("--db", "copy.db").address, "--stream", "s", "a.csv")
    assert candled.bars(db="copy.db") == candled.bars(db="file.db")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("X.csv", "exists already"),
        (".", "is a folder"),
        ("no/x.db", "No such"),
        ("x.db", "is full"),
    ],
)
def test_a_backup_that_fails_overwrites_and_leaves_nothing(candled, disk, path, words):
    candled.ingest(TICK)
    before = sorted(candled.folder.iterdir())
    disk.full = True
    assert words in candled.run("backup", path, env=disk.env, status=1).err
    assert sorted(candled.folder.iterdir()) == before
    assert (candled.folder / "X.csv").read_text() == TICK


def counts(candled, interval):
    return [count for (count,) in candled.bars("count", interval)]


def test_retention_drops_old_bars_of_its_own_intervals_only(candled):
    now = int(time.time())
    ages_s = [10 * DAY_S, 3 * DAY_S, 0]
    candled.ingest("".join(f"{now - age_s},A,1,1\n" for age_s in ages_s))
    candled.serve("--retain", "1m:1d", "--retain", "1h:1w")
    wait_until(lambda: counts(candled, "1m") == [1])
    assert (counts(candled, "1h"), counts(candled, "1d")) == ([1, 1], [1, 1, 1])


def test_retention_goes_by_the_wall_clock_though_no_tick_comes(candled):
    daemon = candled.serve("--intervals", "1s,1d", "--retain", "1s:1s")
    wait_until(lambda: daemon.send(f"{time.time():.3f},A,1,1\n") and counts(candled, "1s"))
    wait_until(lambda: counts(candled, "1s") == [])
    assert counts(candled, "1d") != []


def test_an_old_tick_brings_back_no_partial_bar_even_after_retention_is_lifted(candled):
    daemon = candled.serve("--config", candled.write("c.ini", ""))
    daemon.send(TICK * 5)
    candled.write("c.ini", "retain = 1m:1d")
    daemon.reload()
    wait_until(lambda: counts(candled, "1m") == [])
    assert daemon.send(TICK).startswith("done accepted=1 ")
    daemon.stop()
    assert "older than the retention" in candled.ingest(TICK)["said"]
    candled.serve().send(TICK + f"{T + 60},A,1,1\n")
    assert candled.bars("start_s, count", "1m") == [(T + 60, 1)]
    assert counts(candled, "1d") == [9]


def test_a_long_history_expires_in_steps(candled):
    candled.run("ingest", candled.generate("a.csv", "--ticks", 40000, "--days", 10))
    daily = candled.bars(interval="1d")
    candled.serve("--retain", "1m:1d,1h:1d")
    wait_until(lambda: counts(candled, "1m") == counts(candled, "1h") == [])
    assert candled.bars() == daily
