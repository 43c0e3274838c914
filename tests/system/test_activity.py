"""Tick, volume and dollar bars, through the commands, the view and HTTP."""

import contextlib
import json
import random
import subprocess

import pytest
from harness import SEED, open_market
from web import MONDAY_S, Web, trade

DAY_S = 86400


def ticks(*trades):
    """Each trade is seconds from Monday, a price and a size."""
    return "time,price,size\n" + "".join(f"{MONDAY_S + t},{p},{s}\n" for t, p, s in trades)


def read(candled, interval, *args):
    return json.loads(candled.run("bars", "X", "--interval", interval, "--output=json", *args).out)


def stored(candled, interval, db="candled.db"):
    sql = "SELECT * FROM activity_bars WHERE symbol = 'X' AND interval = ? ORDER BY day, number"
    with contextlib.closing(candled.connect(db)) as connection:
        rows = connection.execute(sql, (interval,))
        return [dict(zip([c[0] for c in rows.description], row, strict=True)) for row in rows]


def brief(bars):
    return [(bar["day"][-1], bar["number"], bar["open"], bar["close"]) for bar in bars]


def test_stored_bars_are_those_that_are_cut_on_demand(candled):
    rng = random.Random(SEED)
    trades = [(rng.randrange(3 * DAY_S), rng.randrange(-9, 99), 0.1) for _ in range(900)]
    names = ["tick:7", "volume:2.5", "dollar:40"]
    candled.ingest(ticks(*trades), "--keep-ticks", "--hours=09:00-17:00", "--intervals=1d")
    cut = [read(candled, name) for name in names]
    assert sum(bar["count"] for bar in cut[0]) == candled.ticks() < 900
    assert {bar["count"] for bar in cut[1] if bar["number"] == 1} == {25}
    candled.run("ingest", "X.csv", "--intervals", ",".join(names))
    assert [stored(candled, name) for name in names] == cut
    assert [read(candled, name) for name in names] == cut
    query = "SELECT * FROM activity_bars WHERE symbol = 'X' AND interval = 'tick:7' AND day = ''"
    plan = [row[3] for row in candled.query(f"EXPLAIN QUERY PLAN {query}")]
    assert sum("(series=? AND day=?)" in step for step in plan) == 2


def test_ranges_take_days_times_and_numbers(candled):
    trades = [(0, 1, 1), (5, 2, 1), (5, 3, 1), (9, 4, 1), (60, 5, 1), (DAY_S, 6, 1)]
    candled.ingest(ticks(*trades), "--intervals=tick:2")
    assert candled.bars("interval") == [("1d",), ("1d",)]
    for name in "tick:2", "volume:2":
        for args, opens in [
            (["--to=2025-01-06"], [1, 3, 5]),
            (["--from=2025-01-07"], [6]),
            (["--from=2025-01-06T00:00:07", "--to=2025-01-06T00:01"], [3]),
            (["--from=2025-01-06@2", "--to=2025-01-07@1"], [3, 5]),
        ]:
            assert [bar["open"] for bar in read(candled, name, *args)] == opens
    assert candled.run("bars", "X", "--interval=tick:2").out.splitlines()[0].endswith("number")
    for bad in "--fill", "--from=2025-01-06@0", "--interval=tick:0.5":
        candled.run("bars", "X", "--interval=tick:2", bad, status=2)


def test_a_closing_print_belongs_to_its_day(candled):
    market = ["--hours=09:00-17:00", "--closing-print", "--intervals=tick:1"]
    candled.ingest(ticks((9 * 3600, 1, 1), (17 * 3600, 2, 1), (17 * 3600 + 1, 3, 1)), *market)
    assert [bar["open"] for bar in read(candled, "tick:1", "--to=2025-01-06")] == [1, 2]


def test_a_day_without_all_its_ticks_is_refused_unless_it_is_before_the_kept_ones(candled):
    candled.ingest(ticks((0, 1, 1)), name="a/X.csv")
    assert "2025-01-06" in candled.run("bars", "X", "--interval=tick:2", status=1).err
    candled.ingest(ticks((DAY_S, 2, 1)), "--keep-ticks", name="b/X.csv")
    assert "begin on 2025-01-07" in candled.run("bars", "X", "--interval=tick:2").err
    done = candled.run("bars", "X", "--interval=tick:2", "--from=2025-01-06", status=1)
    assert "on 2025-01-06" in done.err and "--from 2025-01-07" in done.err
    page = Web(candled).get("/bars", symbol="X", interval="tick:2").json
    assert (len(page["bars"]), page["next"], page["kept_from"]) == (1, None, "2025-01-07")
    candled.ingest(ticks((2 * DAY_S, 3, 1)), name="c/X.csv")
    done = candled.run("bars", "X", "--interval=tick:2", status=1)
    assert "on 2025-01-08" in done.err and done.out == ""


def test_a_daemon_that_keeps_no_ticks_refuses_to_name_them(candled):
    done = candled.run("serve", "--intervals=tick:5", "--tick-days=0", status=2)
    assert "--tick-days" in done.err


@pytest.mark.parametrize("interval", ["tick:1", "volume:1"])
def test_pages_part_bars_of_one_second(candled, interval):
    candled.ingest(ticks(*[(i // 6 * DAY_S, i, 1) for i in range(12)]), "--intervals=tick:1")
    web = Web(candled)
    assert web.get("/symbols").json["symbols"][0]["intervals"] == "1d,tick:1"
    for start, limit in ("", 3), ("", 5), ("&from=2025-01-06", 3), ("&from=2025-01-06", 5):
        path, pages = f"/bars?symbol=X&interval={interval}&limit={limit}{start}", []
        while path:
            page = web.get(path).json
            pages.append([bar["open"] for bar in page["bars"]])
            path = page["next"]
        assert [price for page in pages[:: 1 if start else -1] for price in page] == [*range(12)]
        assert all(pages)


@pytest.mark.parametrize("interval", ["tick:2", "volume:2"])
def test_subscribers_get_bars_as_they_fill_and_as_they_are_recut(candled, interval):
    market, today_s = open_market()
    web = Web(candled, "--intervals=tick:2", *market)
    keys = "number", "open", "close", "state"
    with web.subscribe("X", interval) as stream:
        assert stream.next()[1]["bars"] == []
        web.write(trade("X", 1, today_s))
        assert stream.bar(*keys) == (1, 1, 1, "open")
        web.write("".join(trade("X", price, today_s + price // 3 * 5) for price in (2, 3, 4, 5)))
        assert [stream.bar(*keys) for _ in range(3)] == [
            (1, 1, 2, "closed"),
            (2, 3, 4, "closed"),
            (3, 5, 5, "open"),
        ]
        web.write(trade("X", 6, today_s + 1))
        assert [stream.bar(*keys) for _ in range(2)] == [(2, 6, 3, "revised"), (3, 4, 5, "closed")]
    with web.subscribe("X", interval, last_id=stream.id, limit=1) as stream:
        assert [bar["number"] for bar in stream.next()[1]["bars"]] == [1, 2, 3]


def test_a_late_tick_before_the_tracked_bars_makes_its_day_stale(candled):
    candled.ingest(ticks(*[(1 + i // 9, i, 1) for i in range(1100)]), "--intervals=tick:1")
    web = Web(candled)
    with web.subscribe("X", "tick:1", limit=2) as stream:
        assert [bar["number"] for bar in stream.next()[1]["bars"]] == [1099, 1100]
        web.write(trade("X", 7, MONDAY_S))
        assert stream.next() == ("stale", {"from_s": MONDAY_S, "to_s": MONDAY_S + DAY_S})
        assert stream.bar("number", "open", "state") == (101, 99, "revised")


def test_follow_prints_each_bar_since_its_start_once_and_then_the_changes(candled):
    candled.ingest(ticks(*[(i // 9, i, 1) for i in range(30)]), "--intervals=tick:1")
    args = "--interval=tick:1", "--follow", "--from=2025-01-06@3", "--output=json"
    with candled.start("bars", "X", *args, stdout=subprocess.PIPE).stdout as out:
        assert [json.loads(out.readline())["number"] for _ in range(28)] == [*range(3, 31)]
        candled.ingest(ticks((9, 50, 1)), "--keep-ticks", name="a/X.csv")
        assert brief([json.loads(out.readline())]) == [("6", 31, 50, 50)]


def test_merge_keeps_a_shards_own_days_and_cuts_shared_ones_again(candled):
    named = "--intervals=tick:2"
    candled.ingest(ticks((1, 1, 1), (DAY_S, 2, 1), (DAY_S + 2, 3, 1)), named, "--db=a.db")
    candled.ingest(ticks((DAY_S + 1, 4, 1)), named, "--db=b.db")
    candled.run("merge", "--db=all.db", "a.db", "b.db")
    candled.run("backup", "--db=all.db", "copy.db")
    expected = [("6", 1, 1, 1), ("7", 1, 2, 4), ("7", 2, 3, 3)]
    assert brief(stored(candled, "tick:2", "copy.db")) == expected


def test_replace_and_delete_reach_them(candled):
    candled.ingest(ticks((1, 1, 1), (2, 2, 1), (DAY_S, 3, 1)), "--intervals=tick:2")
    candled.ingest(ticks((1, 4, 1), (2, 5, 1)), "--replace", "--keep-ticks", name="a/X.csv")
    assert brief(stored(candled, "tick:2")) == [("6", 1, 4, 5), ("7", 1, 3, 3)]
    candled.run("delete", "X", "--from=2025-01-07")
    assert brief(stored(candled, "tick:2")) == [("6", 1, 4, 5)]
    candled.run("delete", "X")
    assert candled.query("SELECT * FROM store_activity_series") == []


def test_a_cancel_reopens_and_removes_bars_and_a_correction_moves_them(candled):
    market, today_s = open_market()
    web = Web(candled, "--intervals=volume:2", *market)
    web.write("".join(trade("X", price, today_s + price) for price in (1, 2, 3)))
    keys = "number", "open", "close", "state"
    with web.subscribe("X", "volume:2") as stream:
        assert len(stream.next()[1]["bars"]) == 2
        candled.run("cancel", "X", "--time", today_s + 1)
        assert stream.bar(*keys) == (1, 2, 3, "revised")
        assert stream.bar(*keys) == (2, None, None, "removed")
        candled.run("correct", "X", "--time", today_s + 2, "--size=0.5")
        assert stream.bar(*keys) == (1, 2, 3, "open")
    assert [bar["volume"] for bar in stored(candled, "volume:2")] == [1.5]


def test_a_cancel_early_in_a_long_day_waits_until_its_bars_are_stored(candled):
    candled.ingest(ticks(*[(i / 4, 1, 1) for i in range(300_000)]), "--intervals=tick:1000")
    candled.run("cancel", "X", "--time", MONDAY_S + 1, "--nth=1")
    assert [bar["count"] for bar in stored(candled, "tick:1000")] == [1000] * 299 + [999]


def test_rebuild_adds_them_and_cuts_them_by_another_market(candled):
    candled.ingest(ticks((3600, 1, 1), (20 * 3600, 2, 1), (DAY_S + 3600, 3, 1)), "--keep-ticks")
    candled.run("rebuild", "X", "--intervals=tick:2")
    assert brief(stored(candled, "tick:2")) == [("6", 1, 1, 2), ("7", 1, 3, 3)]
    candled.run("rebuild", "X", "--zone=Asia/Tokyo")
    assert brief(stored(candled, "tick:2")) == [("6", 1, 1, 1), ("7", 1, 2, 3)]
