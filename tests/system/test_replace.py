"""--replace and `candled delete`."""

import json
import time

import pytest
from harness import LONG, wait_until

DAY_S = 86400
MONDAY_S = 1736121600
HEADER = "time,symbol,price,size\n"
ALL = ["--intervals", "1m,1h,1w,1mo"]


def day(number, price=10, symbol="A", count=4):
    return "".join(
        f"{MONDAY_S + number * DAY_S + 4000 * n},{symbol},{price + n},1\n" for n in range(count)
    )


def ingest(candled, text, *options, name="new.csv", status=0):
    return candled.run("ingest", *options, candled.write(name, HEADER + text), status=status)


def expected(candled, text, *options):
    ingest(candled, text, "--db=expected.db", *options, name="expected.csv")
    return candled.bars(db="expected.db")


@pytest.fixture(params=["alone", "through a daemon"])
def writer(request, candled):
    if request.param != "alone":
        candled.serve()
    return candled


def test_only_the_days_and_symbols_of_the_input_change_and_weeks_follow(writer):
    kept = day(-3) + day(0) + day(1, symbol="B") + day(30)
    ingest(writer, kept + day(1, 9999, count=6) + day(7, -5), *ALL, name="old.csv")
    said = ingest(writer, day(1) + day(7) + day(8), "--replace").out
    assert "replaced A from 2025-01-07 to 2025-01-14: 3 days, 10 ticks before and 12 after" in said
    assert writer.bars() == expected(writer, kept + day(1) + day(7) + day(8), *ALL)
    assert "already imported" in ingest(writer, day(1) + day(7) + day(8)).out
    assert not [path for path in writer.folder.iterdir() if "stage" in path.name]


def test_several_files_are_one_replacement_and_one_bad_file_stops_it(writer):
    ingest(writer, day(0, 50), name="old.csv")
    before = writer.bars()
    halves = day(0).splitlines(keepends=True)
    files = [writer.write(f"{n}.csv", HEADER + "".join(halves[n::2])) for n in (0, 1)]
    writer.write("bad.csv", "nonsense\n")
    assert (
        "nothing was replaced" in writer.run("ingest", "--replace", *files, "bad.csv", status=1).err
    )
    assert writer.bars() == before
    writer.run("ingest", "--replace", *files)
    assert writer.bars() == expected(writer, day(0))


def test_the_stored_market_cuts_the_days_of_a_replacement(candled):
    market = ["--zone=America/Chicago", "--hours=17:00-16:00", "--intervals=65m,1w"]
    ingest(candled, day(0, 50) + day(1), *market, name="old.csv")
    ingest(candled, day(0), "--replace")
    assert candled.bars() == expected(candled, day(0) + day(1), *market)
    assert "would cut its bars" in ingest(candled, day(0), "--replace", "--zone=UTC", status=1).err


def test_a_corrected_copy_keeps_the_symbol_that_the_first_name_gave(candled):
    start = f"time,price,size\n{MONDAY_S},10,1\n"
    candled.ingest(start + f"{MONDAY_S + 1},9999,1\n", name="AAPL.csv")
    fixed = candled.write("AAPL (1).csv", start + f"{MONDAY_S + 1},11,1\n")
    said = candled.run("ingest", fixed, status=1).err
    assert "AAPL.csv, which gave AAPL on 2025-01-06" in said and "--replace" in said
    candled.run("ingest", "--replace", fixed)
    assert candled.bars("symbol, high", "1d") == [("AAPL", 11)]


def test_a_monthly_archive_after_its_daily_ones_is_refused_and_can_replace_them(candled):
    for n in range(3):
        ingest(candled, day(n), name=f"day{n}.csv")
    month = day(0) + day(1) + day(2)
    said = ingest(candled, month, name="month.csv", status=1).err
    assert "A from 2025-01-07 to 2025-01-08; day2.csv gave those already" in said
    assert "--replace" in said and candled.ticks() == 12
    ingest(candled, month, "--replace", name="month.csv")
    assert candled.bars() == expected(candled, month)


def test_under_half_a_day_or_an_open_session_needs_force(candled):
    now = f"{int(time.time()) + 3600},A,1,1\n"
    ingest(candled, day(0, count=9) + now, name="old.csv")
    before = candled.bars()
    for text, cause in (day(0, 20), "has 9 ticks on 2025-01-06"), (now, "is still open"):
        said = ingest(candled, text, "--replace", status=1).err
        assert cause in said and "--force" in said
    assert "is still open" in candled.run("delete", "A", status=1).err
    assert candled.bars() == before
    ingest(candled, day(0, 20), "--replace", "--force")
    assert candled.ticks() == 5


def test_a_dry_run_says_what_would_change_and_changes_nothing(writer):
    ingest(writer, day(0, 50), name="old.csv")
    before = writer.bars(), writer.query("SELECT * FROM sources")
    assert "would replace A on 2025-01-06" in ingest(writer, day(0), "--replace", "--dry-run").out
    report = json.loads(writer.run("delete", "A", "--dry-run", "--output=json").out)
    assert report["dry_run"] and report["symbols"][0]["stored_ticks"] == 4
    assert (writer.bars(), writer.query("SELECT * FROM sources")) == before
    ingest(writer, day(0), "--dry-run", status=2)


def test_seen_ids_become_those_of_the_input(writer):
    def trades(name, ids, *options, status=0):
        text = "time,price,size,id\n" + "".join(f"{MONDAY_S + n},1,1,{n}\n" for n in ids)
        return writer.run("ingest", "--symbol=A", *options, writer.write(name, text), status=status)

    trades("a.csv", [1, 2, 3, 4], "--dedup")
    trades("b.csv", [2, 4, 5], "--replace")
    assert "accepted=2 rejected=0 duplicate=3" in trades("c.csv", [5, 4, 3, 2, 1]).out
    assert "has no ids" in ingest(writer, day(0), "--replace", status=1).err
    writer.run("delete", "A", "--from=2025-01-06")
    assert "accepted=2 " in trades("d.csv", [3, 5]).out


def test_deleted_days_are_named_by_a_plain_ingest_and_come_back_with_replace(writer):
    text = day(0) + day(1) + day(2) + day(7) + day(1, symbol="B")
    ingest(writer, text, *ALL)
    whole = writer.bars()
    said = writer.run("delete", "A", "--from=2025-01-07", "--to=2025-01-13").out
    assert "deleted A from 2025-01-07 to 2025-01-13: 3 days, 12 ticks" in said
    assert writer.bars() == expected(writer, day(0) + day(1, symbol="B"), *ALL)
    said = ingest(writer, text).err
    assert "A from 2025-01-07 to 2025-01-13 was deleted" in said and "--replace" in said
    ingest(writer, day(1) + day(2), "--replace", name="part.csv")
    assert "A from 2025-01-07 to 2025-01-08 was replaced" in ingest(writer, text, status=1).err
    ingest(writer, text, "--replace")
    assert writer.bars() == whole
    assert ingest(writer, text).err == ""


def test_a_deleted_day_between_two_replaced_ones_is_still_named(candled):
    text = day(0) + day(1) + day(2)
    ingest(candled, text)
    candled.run("delete", "A")
    ingest(candled, day(0, 20) + day(2), "--replace", name="ends.csv")
    assert "A on 2025-01-07 was deleted" in ingest(candled, text).err


def test_deleting_a_whole_symbol_frees_its_market(writer):
    ingest(writer, day(0) + day(0, symbol="B"), name="old.csv")
    writer.run("delete", "A")
    assert {row[0] for row in writer.bars()} == {"B"}
    assert "no bars of 'A'" in writer.run("delete", "A", status=1).err
    ingest(writer, day(0), "--zone=Asia/Tokyo", "--replace")
    assert writer.bars("symbol, start_s", "1d") == [("A", MONDAY_S - 9 * 3600), ("B", MONDAY_S)]


def test_weekly_records_replace_their_weeks(candled):
    def weeks(close):
        rows = "".join(f"2025-01-{n:02},1,9,1,{close},5\n" for n in (6, 13))
        return candled.write("W.csv", "date,open,high,low,close,volume\n" + rows)

    candled.run("ingest", "--span=1w", "--intervals=1w,1mo", weeks(2))
    candled.run("ingest", "--span=1w", "--replace", weeks(3))
    assert candled.bars("interval, close, volume") == [("1mo", 3, 10), ("1w", 3, 5), ("1w", 3, 5)]


def test_a_month_of_weekly_records_is_not_rebuilt_from_days_that_it_lacks(candled):
    weeks = candled.write("A.csv", "date,open,high,low,close,volume\n2025-01-06,1,9,1,2,5\n")
    candled.run("ingest", "--span=1w", "--intervals=1w,1mo", weeks)
    ingest(candled, day(14) + day(15), name="ticks.csv")
    before = candled.bars()
    cause = "the 1mo bar of A for 2025-01-01 cannot be rebuilt"
    assert cause in ingest(candled, day(14, 20), "--replace", "--dry-run", status=1).err
    assert cause in ingest(candled, day(14, 20), "--replace", "--force", status=1).err
    assert cause in candled.run("delete", "A", "--from=2025-01-21", status=1).err
    assert candled.bars() == before


def test_a_symbol_whose_older_days_have_expired_can_be_deleted(candled):
    candled.serve("--intervals=1d,1w,1mo", "--retain=1d:20d")
    now_s = int(time.time())
    ingest(candled, "".join(f"{now_s - n * DAY_S},A,1,1\n" for n in range(1, 60)))
    candled.run("delete", "A")
    assert candled.bars() == []


def test_a_closing_print_at_midnight_stays_out_of_the_next_month(candled):
    market = ["--weekdays=mon-fri", "--closing-print", "--intervals=1mo"]
    ingest(candled, day(26, count=1) + day(28, 50), *market, name="old.csv")
    ingest(candled, day(28), "--replace")
    assert candled.bars() == expected(candled, day(26, count=1) + day(28), *market)


def test_a_file_stays_known_when_it_replaces_days_under_another_prefix(candled):
    ingest(candled, day(0))
    ingest(candled, day(0), "--prefix=x:", "--replace")
    for options in [], ["--prefix=x:"]:
        assert "already imported" in ingest(candled, day(0), *options).out


def test_a_live_feed_goes_on_in_a_day_that_was_replaced(candled):
    with candled.serve().connect() as client:
        client.send(HEADER + day(0, 50))
        wait_until(lambda: candled.ticks() == 4)
        ingest(candled, day(0), "--replace")
        client.send(day(0, 30))
        assert client.finish().startswith("done accepted=8")
    assert candled.bars() == expected(candled, day(0) + day(0, 30))


def test_after_a_kill_each_day_is_the_old_or_the_new(candled, rng):
    shape = ["--ticks=120000", "--symbols=6", "--days=12"]
    for seed in 1, 2:
        candled.generate(f"{seed}.csv", *shape, f"--seed={seed}")
        candled.run("ingest", f"--db={seed}.db", *ALL, f"{seed}.csv")

    def days(db):
        sql = "SELECT symbol, day, count(*), sum(count), max(high) FROM bars WHERE interval IN "
        sql += "('1m', '1h', '1d') GROUP BY 1, 2"
        return set(candled.query(sql, db=db))

    versions = days("1.db"), days("2.db")
    candled.run("ingest", *ALL, "1.csv")
    for turn in range(30 if LONG else 2):
        before = candled.query("SELECT * FROM daily")
        source = f"{2 - turn % 2}.csv"
        process = candled.start("ingest", "--replace", source)
        wait_until(lambda: candled.query("SELECT * FROM daily") != before)  # noqa: B023
        time.sleep(rng.random() / 20)
        process.kill()
        process.wait()
        now = days("candled.db")
        assert len(now) == 72 and now <= versions[0] | versions[1]
        totals = "SELECT symbol, sum(count) FROM bars WHERE interval = ? GROUP BY 1"
        assert candled.query(totals, "1w") == candled.query(totals, "1d")
        if now not in versions:
            assert "give --replace again" in candled.run("ingest", source, status=1).err
        candled.run("ingest", "--replace", source)
        assert candled.bars() == candled.bars(db=source.replace("csv", "db"))
