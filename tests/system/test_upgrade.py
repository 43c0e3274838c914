"""A database of format 1 opens whole, and its files and streams go on."""

import ctypes
import functools
import json
import shutil

import pytest
from format1 import FILES, HEADER, PATH, STREAMS, T, archive, events, ticks
from harness import LONG

DAYS = [
    ("CUT", "2025-01-06", 1, 3, 3),
    ("ES", "2025-01-06", 1, 3960, 2),
    ("ES", "2025-01-07", 4141, 4141, 1),
    ("GROWN", "2025-01-06", 1, 9, 9),
    ("IDS", "2025-01-06", 1, 6, 4),
    ("KNOWN", "2025-01-06", 1, 9, 9),
    ("LIVE", "2025-01-06", 1, 4, 4),
    ("NOIDS", "2025-01-06", 2, 10, 9),
    ("PLAIN", "2025-01-06", 1, 1, 1),
]
TRADES = "--preset=binance-trades"


@pytest.fixture(autouse=True)
def _format_1(candled):
    for name in "candled.db", "before.db":
        shutil.copyfile(PATH, candled.folder / name)


def version(candled, db="candled.db"):
    return candled.query("PRAGMA user_version", db=db)[0][0]


def assert_whole(candled, db="candled.db"):
    assert candled.query("PRAGMA integrity_check", db=db) == [("ok",)]
    assert candled.bars("symbol, day, open, close, count", "1d", db) == DAYS
    assert candled.bars(db=db) == candled.bars(db="before.db")
    sources = "SELECT name, records, bytes FROM sources ORDER BY name"
    assert candled.query(sources, db=db) == candled.query(sources, db="before.db")


def count(candled, symbol):
    return candled.query("SELECT sum(count) FROM daily WHERE symbol = ?", symbol)[0][0]


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "through a daemon"])
def test_all_bars_stay_and_all_files_are_known(candled, daemon):
    if daemon:
        candled.serve()
    reports = {n: candled.ingest(text, *options, name=n) for n, (text, options) in FILES.items()}
    assert {report["outcome"] for report in reports.values()} == {"known"}
    assert "CUT on 2025-01-07 was deleted" in reports["deleted.csv"]["said"]
    assert version(candled) == 2
    assert_whole(candled)


def obey_permissions():
    """Root would write to a read-only file. For any other user this fails, and is not needed."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)


@pytest.mark.parametrize("read_only", [False, True])
def test_commands_that_read_leave_it_as_it_is(candled, read_only):
    path = candled.folder / "candled.db"
    path.chmod(0o444 if read_only else 0o644)
    run = functools.partial(candled.run, preexec_fn=obey_permissions)
    bars = json.loads(run("bars", "ES", "--interval=1d", "--output=json").out)
    assert [(bar["day"], bar["count"]) for bar in bars] == [("2025-01-06", 2), ("2025-01-07", 1)]
    assert run("gaps", "IDS", "--output=csv").out.endswith("2025-01-06,3,4,2\n")
    run("backup", "copy.db")
    run("merge", "--db=merged.db", "candled.db")
    assert path.read_bytes() == PATH.read_bytes()
    assert (version(candled), version(candled, "merged.db")) == (1, 2)
    assert_whole(candled, "copy.db")
    assert_whole(candled, "merged.db")


def test_a_merge_keeps_its_ids_files_and_streams(candled):
    candled.ingest(HEADER + ticks("KNOWN", [0], day=1), "--db=new.db")
    candled.run("merge", "--db=all.db", "candled.db", "new.db")
    for name, (text, options) in FILES.items():
        assert candled.ingest(text, "--db=all.db", *options, name=name)["outcome"] == "known"
    report = candled.ingest(archive([2, 3]), "--db=all.db", TRADES, name="IDS-trades-b.csv")
    assert (report["accepted"], report["duplicate"]) == (1, 1)
    assert candled.serve("--db=all.db").send(STREAMS["preset"][0]).startswith("ready 4 ")


def test_its_files_go_on_where_they_grow(candled):
    grown = candled.ingest(HEADER + ticks("GROWN", range(11)), name="grown.csv")
    plain = candled.ingest(archive(range(1, 12)), TRADES, name="NOIDS-trades-2025-01.csv")
    assert [(r["outcome"], r["accepted"]) for r in (grown, plain)] == [("continued", 2)] * 2
    assert count(candled, "GROWN") == count(candled, "NOIDS") == 11


def test_its_streams_go_on_in_their_live_bars_with_their_layouts(candled):
    daemon = candled.serve()
    reply = daemon.send(STREAMS["preset"][0] + events("LIVE", [4, 5]))
    assert reply.startswith("ready 4 ") and "done accepted=2 " in reply
    reply = daemon.send(STREAMS["plain"][0] + f"2,7,PLAIN,{T}\n")
    assert reply.startswith("ready 1 ") and "done accepted=1 " in reply
    query = "SELECT open, close, volume FROM bars WHERE symbol = ? AND interval = '1m'"
    assert sorted(candled.query(query, "LIVE")) == [(1, 3, 1.5), (4, 6, 1.5)]
    assert candled.query(query, "PLAIN") == [(1, 7, 2.5)]


def test_a_day_begun_without_ids_takes_a_feed_that_now_keeps_them(candled):
    daemon = candled.serve("--preset=binance-stream")
    assert "accepted=2 rejected=0 duplicate=0" in daemon.send(events("LIVE", [4, 5]))
    assert "accepted=1 rejected=0 duplicate=1" in daemon.send(events("LIVE", [5, 6]))
    assert count(candled, "LIVE") == 7


def test_an_archive_that_repeats_a_day_without_ids_is_refused(candled):
    report = candled.ingest(archive(range(3, 15)), TRADES, name="NOIDS-trades-b.csv", status=1)
    assert "repeats the stored trades of NOIDS" in report["said"]
    assert_whole(candled)


@pytest.mark.parametrize("kind", ["trade", "aggTrade"])
def test_its_ids_match_any_kind(candled, kind):
    reply = candled.serve("--preset=binance-stream").send(events("IDS", range(7), kind))
    assert "accepted=3 rejected=0 duplicate=4" in reply


def test_its_ids_match_any_venue(candled):
    rows = [(1, "N"), (2, "Q"), (3, "N"), (3, "Q")]
    text = "".join(f"{T + 20 * n},IDS,1,1,{n},{venue}\n" for n, venue in rows)
    report = candled.ingest("time,symbol,price,size,id,exchange\n" + text)
    assert (report["accepted"], report["duplicate"]) == (2, 2)


@pytest.mark.parametrize("switch", ["cut_at", "fail_at"])
def test_a_migration_that_is_killed_or_fails_leaves_one_format_or_the_other(
    candled, disk, rng, switch
):
    command = ["ingest", candled.write("known.csv", FILES["known.csv"][0])]
    candled.run(*command, env=disk.env)
    calls = range(1, disk.calls + 1)
    versions = set()
    for call in calls if LONG else [*calls[rng.randrange(8) :: 12], calls[-1]]:
        db = f"{call}.db"
        shutil.copyfile(PATH, candled.folder / db)
        disk.calls = 0
        setattr(disk, switch, call)
        candled.run(*command, "--db", db, env=disk.env, status=None)
        assert_whole(candled, db)
        versions.add(version(candled, db))
        assert "already imported" in candled.run(*command, "--db", db).out
        assert version(candled, db) == 2
        assert_whole(candled, db)
    assert versions == {1, 2}
