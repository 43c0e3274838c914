"""`candled rebuild`, and kept ticks through --replace, `delete` and new intervals."""

import json
import threading
import time

import pytest
from harness import open_market, wait_until

DAY_S = 86400
MONDAY_S = 1736121600
HEADER = "time,symbol,price,size,id\n"
TOKYO = ["--zone=Asia/Tokyo"]
NEW_YORK = ["--zone=America/New_York", "--hours=09:30-16:00", "--weekdays=mon-fri"]
ALL = "--intervals=1m,1h,1w,1mo"


def trades(ids, start_s=MONDAY_S, step_s=1801):
    """Pairs of them share a time."""
    return "".join(f"{start_s + n // 2 * step_s},A,{100 + n * 7 % 31},{n % 5},{n}\n" for n in ids)


def ingest(candled, text, *options, name="new.csv", status=0):
    return candled.run("ingest", *options, candled.write(name, HEADER + text), status=status)


def expected(candled, text, *options):
    db = f"expected-{len(list(candled.folder.glob('*.db')))}.db"
    ingest(candled, text, f"--db={db}", *options, name="expected.csv")
    return candled.bars(db=db)


def kept(candled):
    """Those in blocks, as [of files, live]."""
    return [row[0] for row in candled.query("SELECT count FROM store_tick_totals ORDER BY expires")]


def orphaned_rows(candled):
    return candled.query(
        "SELECT (SELECT count(*) FROM store_history_bars WHERE series NOT IN (SELECT id FROM "
        "store_series)) + (SELECT count(*) FROM store_trade_ids WHERE symbol NOT IN (SELECT id "
        "FROM store_symbols))"
    )[0][0]


@pytest.mark.parametrize("through_daemon", [False, True])
def test_ticks_move_in_and_out_of_sessions_with_their_ids(candled, through_daemon):
    if through_daemon:
        candled.serve()
    text = trades(range(1, 900))
    ingest(candled, text, "--keep-ticks", "--dedup", ALL, *NEW_YORK, name="old.csv")
    for market in TOKYO, [*NEW_YORK, "--closing-print"], ["--hours=17:00-16:00"]:
        candled.run("rebuild", "A", *market, "--intervals=7s")
        wanted = expected(candled, text, "--dedup", ALL + ",7s", *market)
        assert candled.bars() == wanted
        assert "already imported" in ingest(candled, text, "--dedup", name="old.csv").out
        replay = HEADER + trades(range(100, 800))
        assert "duplicate=700" in candled.run("ingest", "-", stdin=replay).out
        assert "no gaps" in candled.run("gaps", "A").said
        assert (candled.bars(), kept(candled), orphaned_rows(candled)) == (wanted, [899, 0], 0)


@pytest.mark.parametrize("order", [[], ["--shuffle"]])
def test_many_blocks_give_the_bars_of_an_import(candled, order):
    file = candled.generate("t.csv", "--ticks=150000", "--symbols=1", "--days=2", *order)
    candled.run("ingest", "--keep-ticks", "--intervals=1d", file)
    candled.run("ingest", "--db=expected.db", "--intervals=90s,1d", *TOKYO, file)
    symbol = candled.query("SELECT symbol FROM daily")[0][0]
    candled.run("rebuild", symbol, "--intervals=90s", *TOKYO)
    assert candled.bars() == candled.bars(db="expected.db")


def test_text_ids_move_in_several_steps(candled):
    text = trades(range(2, 20000), step_s=9).replace("\n", "x\n")
    ingest(candled, text, "--keep-ticks", "--dedup", "--intervals=1d")
    candled.run("rebuild", "A", *TOKYO)
    assert candled.bars() == expected(candled, text, "--dedup", "--intervals=1d", *TOKYO)
    assert "duplicate=19998" in candled.run("ingest", "-", stdin=HEADER + text).out
    assert candled.query("SELECT count(*) FROM store_trade_ids") == [(19998,)]


def test_input_that_ran_newest_first_keeps_its_open_and_close(candled):
    ingest(candled, trades(range(399, 1, -1)), "--keep-ticks")
    before = candled.bars()
    candled.run("rebuild", "A")
    assert candled.bars() == before


def test_a_day_that_lacks_ticks_is_refused_by_name_and_can_be_left_out(candled):
    first, second = trades(range(2, 40)), trades(range(2, 40), MONDAY_S + DAY_S)
    ingest(candled, first, "--keep-ticks", ALL, name="first.csv")
    ingest(candled, second, name="second.csv")
    before = candled.bars()
    for options in [], TOKYO, ["--from=2025-01-07"], ["--dry-run"]:
        said = candled.run("rebuild", "A", *options, status=1).err
        assert "on 2025-01-07 count 38 ticks, and 0 are kept" in said
    assert "one market" in candled.run("rebuild", "A", "--to=2025-01-06", *TOKYO, status=1).err
    assert "no bars of 'B'" in candled.run("rebuild", "B", status=1).err
    plan = candled.run("rebuild", "A", "--to=2025-01-06", "--dry-run", "--output=json").out
    assert json.loads(plan)["symbols"][0]["new_ticks"] == 38
    candled.run("rebuild", "A", "--to=2025-01-06")
    assert candled.bars() == before
    said = candled.run("rebuild", "A", "--to=2025-01-06", "--intervals=5s").err
    assert "not all kept, such as A on 2025-01-07" in said
    assert candled.bars(interval="5s") == expected(candled, first, "--intervals=5s")


def test_ohlc_records_are_not_rebuilt(candled):
    records = "".join(f"{MONDAY_S + 60 * n},1,2,1,2,5\n" for n in range(5))
    candled.ingest("time,open,high,low,close,volume\n" + records, "--keep-ticks", "--span=1m")
    assert "OHLC records on 2025-01-06" in candled.run("rebuild", "X", status=1).err


def test_days_whose_bars_have_expired_get_none_from_their_ticks(candled):
    now_s = int(time.time())
    old, recent = trades(range(2, 9), now_s - 30 * DAY_S, 1), trades(range(9, 20), now_s - 99, 1)
    ingest(candled, old + recent, "--keep-ticks", "--intervals=1h")
    candled.serve("--retain=1h:5d")
    wait_until(lambda: candled.query("SELECT total(count) FROM bars") == [(11,)])
    day = time.strftime("%F", time.gmtime(now_s - 30 * DAY_S + 1))
    assert f"on {day} have expired" in candled.run("rebuild", "A", f"--to={day}", status=1).err
    assert "have expired" in candled.run("rebuild", "A", "--intervals=5s", *TOKYO).err
    assert candled.bars() == expected(candled, recent, "--intervals=5s,1h", *TOKYO)
    assert kept(candled) == [18, 0]


def test_replays_of_a_symbol_that_was_all_outside_count_once(candled):
    text = trades(range(2, 30))
    daemon = candled.serve("--dedup", *NEW_YORK)
    for _ in range(2):
        assert "outside=28" in daemon.send(HEADER + text)
    assert "would reject" in candled.run("rebuild", "A", *TOKYO, status=1).err
    daemon.stop()
    assert "outside that market" in candled.run("rebuild", "A", status=1).err
    assert "last daemon's settings" in candled.run("rebuild", "A", *TOKYO).err
    assert (candled.bars(), kept(candled)) == (expected(candled, text, "--dedup", *TOKYO), [0, 28])
    assert "duplicate=28" in ingest(candled, text, *TOKYO).out


def test_ids_without_a_kept_tick_stay_known(candled):
    market = ["--dedup", "--hours=00:00-12:00"]
    ingest(candled, trades(range(2, 40)), "--keep-ticks", *market, name="old.csv")
    unkept = trades(range(40, 60)).splitlines(keepends=True)
    ingest(candled, "".join(unkept[:8]), "--keep-ticks", *market, name="more.csv")
    daemon = candled.serve("--tick-days=0")
    assert "outside=12" in daemon.send(HEADER + "".join(unkept[8:]))
    candled.run("rebuild", "A", "--hours=01:00-12:00")
    assert "duplicate=58" in daemon.send(HEADER + trades(range(2, 60)))


def test_cancels_and_corrections_outlast_a_change_of_market(candled):
    text = trades(range(2, 200))
    ingest(candled, text, "--keep-ticks", "--dedup")
    candled.run("cancel", "A", "--id=60")  # The first trade of the next day in Tokyo.
    candled.run("correct", "A", "--id=70", "--price=5")
    candled.run("rebuild", "A", *TOKYO)
    fixed = trades(n for n in range(2, 200) if n != 60).replace(",125,0,70\n", ",5,0,70\n")
    wanted = expected(candled, fixed, "--dedup", *TOKYO)
    assert candled.bars() == wanted
    assert candled.query("SELECT DISTINCT day FROM corrections") == [("2025-01-07",)]
    assert "no gaps" in candled.run("gaps", "A").said
    assert "duplicate=198" in candled.run("ingest", "-", stdin=HEADER + text).out
    ingest(candled, text, "--replace", "--dedup")
    assert candled.bars() == wanted


def test_activity_bars_follow_a_rebuild_a_replacement_and_a_deletion(candled):
    def activity(db="candled.db"):
        columns = "interval, day, number, open, close, count"
        return candled.query(f"SELECT {columns} FROM activity_bars ORDER BY 1, 2, 3", db=db)

    text = trades(range(2, 300))
    ingest(candled, text, "--keep-ticks", "--intervals=volume:9", name="old.csv")
    candled.run("rebuild", "A", "--intervals=tick:7", *TOKYO)
    options = ["--db=expected.db", "--keep-ticks", "--intervals=volume:9,tick:7", *TOKYO]
    ingest(candled, text, *options)
    assert activity() == activity("expected.db") != []
    fixed = trades(n for n in range(2, 60) if n != 30)
    ingest(candled, fixed, "--replace")
    candled.run("delete", "A", "--from=2025-01-07")
    ingest(candled, fixed, *options, "--db=fixed.db")
    assert activity() == activity("fixed.db")


def test_a_running_total_goes_on_in_the_new_day(candled):
    daemon = candled.serve("--cumulative")
    lines = [f"{MONDAY_S + hour * 3600},A,1,{hour},\n" for hour in (10, 16, 18, 23)]
    daemon.send(HEADER + "".join(lines[:3]))
    candled.run("rebuild", "A", *TOKYO)
    daemon.send(HEADER + lines[3])
    assert candled.bars("volume", "1d") == [(10,), (13,)]


def test_a_feed_is_neither_lost_nor_doubled_by_rebuilds(candled):
    daemon = candled.serve("--dedup", "--commit-ms=1")
    daemon.send(HEADER + trades(range(2, 2000), step_s=301))
    sent, is_done = [2000], threading.Event()

    def feed(client):
        """Each batch repeats some of the last, and has a late tick."""
        while not is_done.wait(0.001) and len(sent) < 500:
            client.send(trades(range(sent[-1] - 5, sent[-1] + 20), step_s=301))
            client.send(trades([10**6 + sent[-1]], MONDAY_S + sent[-1], 0))
            sent.append(sent[-1] + 20)

    with daemon.connect() as client:
        client.send(HEADER)
        thread = threading.Thread(target=feed, args=[client])
        thread.start()
        try:
            for options in TOKYO, ["--from=2025-01-07", "--intervals=45s"], ["--zone=UTC"], TOKYO:
                candled.run("rebuild", "A", *options)
        finally:
            is_done.set()
            thread.join()
        assert " rejected=0 " in client.finish()
    text = trades(range(2, sent[-1]), step_s=301)
    text += "".join(trades([10**6 + n], MONDAY_S + n, 0) for n in sent[:-1])
    assert candled.bars() == expected(candled, text, "--dedup", "--intervals=45s,1m,1h,1d", *TOKYO)
    assert "accepted=0 " in daemon.send(HEADER + text)


def test_after_a_kill_the_symbol_is_whole_in_one_market(candled):
    file = candled.generate("t.csv", "--ticks=60000", "--symbols=1", "--days=8")
    candled.run("ingest", "--keep-ticks", "--intervals=1d", file)
    symbol, before = candled.query("SELECT symbol FROM daily")[0][0], candled.bars()
    process = candled.start("rebuild", symbol, "--intervals=1s", *TOKYO)
    wait_until(lambda: orphaned_rows(candled) > 0 or process.poll() is not None, pause_s=0.001)
    process.kill()
    process.wait()
    killed = candled.bars()
    candled.run("rebuild", symbol, "--intervals=1s", *TOKYO)
    assert killed in (before, candled.bars())
    assert (candled.ticks(), orphaned_rows(candled)) == (60000, 0)


def test_a_new_interval_is_built_from_ticks_in_steps(candled):
    file = candled.generate("t.csv", "--ticks=60000", "--symbols=1", "--days=2")
    candled.run("ingest", "--keep-ticks", "--intervals=1d", file)
    assert "is being built from kept ticks" in candled.run("ingest", "--intervals=2s", file).err
    candled.run("ingest", "--db=expected.db", "--intervals=2s,1d", file)
    assert candled.bars() == candled.bars(db="expected.db")


def test_a_replaced_day_keeps_the_inputs_ticks_in_place_of_its_own(candled):
    daemon = candled.serve("--dedup", *NEW_YORK)
    daemon.send(HEADER + trades(range(2, 96)))
    text = trades(n for n in range(56, 86) if n != 60) + trades(range(156, 180))
    ingest(candled, text, "--replace", "--dedup")
    assert kept(candled) == [0, 93]  # Tuesday had none, and gets none.
    assert "duplicate=93" in daemon.send(HEADER + trades(n for n in range(2, 96) if n != 60))
    ingest(candled, text + trades([300]), "--replace", "--dedup", "--keep-ticks")
    assert kept(candled) == [54, 64]
    candled.run("rebuild", "A")
    assert candled.bars() == expected(candled, text + trades([300]), "--dedup", *NEW_YORK)


@pytest.mark.parametrize("ids", [["--dedup"], ["--columns=time,symbol,price,size,-"]])
def test_an_open_session_keeps_the_live_ticks_after_the_input(candled, ids):
    market, start_s = open_market()
    daemon = candled.serve(*market, *ids)
    daemon.send(HEADER + trades(range(2, 100), start_s, 7))
    fixed = trades((n for n in range(2, 21) if n != 9), start_s, 7)  # It ends within a tie.
    assert "came after the input's end" in ingest(candled, fixed, "--replace", *ids).out
    wanted = expected(candled, fixed + trades(range(21, 100), start_s, 7), *market, *ids)
    assert (candled.bars(), sum(kept(candled))) == (wanted, 97)
    candled.run("rebuild", "A")
    assert candled.bars() == wanted
    if ids == ["--dedup"]:
        assert "duplicate=90" in daemon.send(HEADER + trades(range(10, 100), start_s, 7))
    ingest(candled, trades(range(100, 104), start_s, 7), *ids, name="unkept.csv")
    assert "--force" in ingest(candled, fixed, "--replace", *ids, status=1).err


def test_deleting_takes_the_ticks_outside_the_sessions_too(candled):
    daemon = candled.serve(*NEW_YORK)
    daemon.send(HEADER + trades(range(2, 700)) + f"{MONDAY_S},B,1,1,1\n")
    said = candled.run("delete", "A", "--from=2025-01-10").out
    assert "4 days, 26 ticks, and 270 kept outside" in said
    assert "1 kept outside" in candled.run("delete", "B").out
    assert kept(candled) == [0, 698 - 26 - 270]
    candled.run("delete", "A")
    assert kept(candled) == [0, 0]


def test_a_day_has_its_own_pre_market_in_every_command(candled):
    def day(number):  # At 08:00, 10:00 and 18:00. Its ids begin again.
        hours = enumerate((13, 15, 23), 1)
        return "".join(
            f"{MONDAY_S + number * DAY_S + h * 3600},A,{number + 1},1,{n}\n" for n, h in hours
        )

    def prices(*options):
        lines = candled.run("ticks", "A", "--output=json", *options).out.splitlines()
        return [json.loads(line)["price"] for line in lines]

    options = ["--keep-ticks", "--dedup", "--intervals=1d,tick:2", *NEW_YORK]
    assert "duplicate=0" in ingest(candled, day(0) + day(1) + day(2), *options).out
    assert "2025-01-06 to 2025-01-08" in candled.run("status", status=1).out
    assert prices("--from=2025-01-07", "--to=2025-01-07") == [2, 2, 2]
    bars = candled.run("bars", "A", "--interval=tick:1", "--from=2025-01-07T08:00").out
    assert ("2025-01-06" in bars, "2025-01-07" in bars) == (False, True)
    candled.run("delete", "A", "--from=2025-01-07", "--to=2025-01-07")
    assert prices() == [1, 1, 1, 3, 3, 3]
    ingest(candled, day(2).replace(",A,3,", ",A,4,"), "--replace", "--dedup", name="fixed.csv")
    assert prices() == [1, 1, 1, 4, 4, 4]


def test_a_late_tie_comes_last_after_a_change_of_market(candled):
    def add(*ticks):
        text = "".join(f"{MONDAY_S + hour * 3600},A,{price},1\n" for hour, price in ticks)
        candled.ingest(
            "time,symbol,price,size\n" + text, "--keep-ticks", "--add", name=f"{ticks[0][1]}.csv"
        )

    add((30, 1))
    add((20, 2))  # In Tokyo, these are one day.
    candled.run("rebuild", "A", *TOKYO)
    add((20, 3))
    before = candled.bars()
    candled.run("rebuild", "A")
    assert candled.bars() == before


def test_new_hours_without_the_zone_get_a_warning(candled):
    ingest(candled, trades(range(2, 99)), "--keep-ticks", *NEW_YORK)
    wider = ["rebuild", "A", "--hours=04:00-20:00", "--dry-run"]
    assert "give --zone America/New_York too" in candled.run(*wider).err
    assert "--zone" not in candled.run(*wider, NEW_YORK[0]).err
