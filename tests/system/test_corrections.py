"""`cancel` and `correct`, their routes, and the records of a feed that do the same."""

import json
import random
import subprocess
from decimal import Decimal

import pytest
from harness import SEED
from reference import COLUMNS, HEADER, as_csv, bars_of, random_ticks
from web import MONDAY_S, Web

KEEP = ("--keep-ticks", "--intervals=1m,7m,1h,1d,1w,1mo")
TRADES = [
    "2025-01-06T14:30:00Z,97000,1,1005",
    "2025-01-06T14:30:07.250Z,97010,2,1006",
    "2025-01-06T14:30:07.250Z,9.7,0.5,1007",
    "2025-01-06T14:31:10Z,96990,1,1008",
    "2025-01-07T09:00:00Z,97100,3,1009",
]
STREAM = (
    "--columns=time=t,symbol=S,price=p|op,size=s,id=i,venue=x,"
    "original-id=oi,new-id=ci,new-price=cp,new-size=cs",
    "--where=T=t",
    "--cancel-where=T=x",
    "--correct-where=T=c",
)


def csv(lines, header="time,price,size,id"):
    return "".join(f"{line}\n" for line in [header, *lines])


def without_ids(lines):
    return csv([line.rsplit(",", 1)[0] for line in lines], "time,price,size")


def fresh(candled, content, *args):
    """The bars that this input makes by itself."""
    db = f"fresh-{len(list(candled.folder.glob('fresh-*.db')))}.db"
    candled.ingest(content, "--symbol=X", f"--db={db}", *args, name="fresh.csv")
    return candled.bars(db=db)


def message(kind, time="2025-01-06T14:30:00Z", venue="V", **values):
    return json.dumps({"T": kind, "S": "X", "x": venue, "t": time, **values}) + "\n"


def test_a_cancel_leaves_the_bars_of_the_other_trades(candled):
    candled.ingest(csv(TRADES), *KEEP, "--dedup")
    before = candled.bars()
    shown = candled.run("cancel", "X", "--id=1007", "--dry-run").out
    assert "would cancel X 2025-01-06T14:30:07.250Z id 1007: 0.5 at 9.7" in shown
    assert "1mo 2025-01-01: low 9.7 -> 96990" in shown
    assert candled.bars() == before
    candled.run("cancel", "X", "--id=1007")
    assert candled.bars() == fresh(candled, csv(TRADES[:2] + TRADES[3:]), *KEEP, "--dedup")
    assert "already cancelled" in candled.run("cancel", "X", "--id=1007", status=1).err
    report = json.loads(candled.run("cancel", "X", "--id=1009", "--output=json").out)
    gone = [bar["interval"] for bar in report["bars"] if bar["after"] is None]
    assert gone == ["1m", "7m", "1h", "1d"]
    for trade in (1007, 1009):
        candled.run("cancel", "X", f"--id={trade}", "--undo")
    assert candled.bars() == before
    assert candled.query("SELECT * FROM corrections")[0][1:13] == (
        *("X", "2025-01-06", "2025-01-06T14:30:07.250000000Z", 1736173807250000000),
        *("1007", None, "cancel", 9.7, 0.5, None, None, None),
    )


@pytest.mark.parametrize("dedup", ["--dedup", "--no-dedup"])
def test_later_input_undoes_no_correction(candled, dedup):
    candled.ingest(csv(TRADES), *KEEP, dedup)
    candled.run("cancel", "X", "--id=1007")
    candled.run("correct", "X", "--id=1008", "--price=96995", "--size=4")
    right = candled.bars()
    corrected = [*TRADES[:2], "2025-01-06T14:31:10Z,96995,4,1008", TRADES[4]]
    assert right == fresh(candled, csv(corrected), *KEEP, dedup)
    archive = csv(TRADES, "timestamp,price,qty,trade_id").replace("Z,", "+00:00,")
    again = candled.ingest(archive, "--symbol=X", dedup, name="a.csv", status=None)
    assert again.get("duplicate") == 5 if dedup == "--dedup" else "repeats" in again["said"]
    candled.ingest(archive, "--symbol=X", dedup, "--replace", name="a.csv")
    assert candled.bars() == right
    candled.run("delete", "X", "--from=2025-01-06")
    candled.run("merge", "--db=merged.db", "candled.db")
    candled.run("ingest", "--db=merged.db", "--symbol=X", dedup, "-", stdin=archive)
    assert candled.bars(db="merged.db") == right


def test_an_archive_without_ids_undoes_no_correction(candled):
    lines = [*TRADES, "2025-01-07T09:00:00Z,97100,3,1010"]
    candled.ingest(csv(lines), *KEEP)
    candled.run("correct", "X", "--id=1007", "--price=97")
    candled.run("correct", "X", "--id=1008", "--size=4")
    assert "twice" in candled.run("cancel", "X", "--id=1007", "--id=1010", status=2).err
    for trade in (1007, 1010):
        candled.run("cancel", "X", f"--id={trade}")
    right = candled.bars()
    assert candled.ingest(without_ids(lines), "--replace")["duplicate"] == 2
    assert candled.bars() == right


def test_a_size_finds_its_trade_among_more_than_can_be_listed(candled):
    lines = [f"{MONDAY_S},5,{size}" for size in [1] * 270_000 + [7, 1]]
    candled.ingest(csv(lines, "time,price,size"), "--keep-ticks")
    candled.run("cancel", "X", "--day=2025-01-06", "--size=7")
    assert candled.bars("volume, count", "1d") == [(270_001, 270_001)]
    assert not candled.run("ticks", "X", "--output=csv").out.count(",5,7,")


def test_a_replacement_that_was_read_before_a_cancel_is_refused(candled):
    daemon = candled.serve()
    daemon.send("#candled symbol=X\n" + csv(TRADES))
    options = ("--replace", "--symbol=X", "-")
    replace = candled.start("ingest", *options, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    replace.stdin.write(csv(TRADES + TRADES[-1:] * 5000).encode())  # More than a pipe holds.
    replace.stdin.flush()
    candled.run("cancel", "X", "--id=1007")
    assert b"cancelled or corrected while" in replace.communicate()[1]
    assert candled.bars("low", "1d") == [(96990,), (97100,)]
    daemon.stop()


def test_a_time_matches_as_finely_as_it_is_typed_and_twins_go_one_at_a_time(candled):
    lines = [*TRADES[:3], "2025-01-06T14:30:07.250Z,97020,1,0", TRADES[2]]
    market = (*KEEP, "--zone=America/New_York")
    candled.ingest(without_ids(lines), *market)
    assert "5 trades" in candled.run("cancel", "X", "--time=2025-01-06T09:30", status=1).err
    twins = ("X", "--time=2025-01-06T14:30:07.2Z", "--price=9.7")
    refusal = candled.run("cancel", *twins, status=1)
    assert refusal.out.count("0.5 at 9.7") == 2
    assert "--nth" in refusal.err
    candled.run("cancel", *twins, "--nth=2")
    assert candled.bars() == fresh(candled, without_ids(lines[:4]), *market)
    candled.run("correct", "X", "--day=2025-01-06", "--time=09:30:00", "--price=1")
    candled.run("correct", "X", "--time=1736173807", "--old-price=97010", "--size=7")
    right = candled.bars()
    assert candled.bars("open, close, volume", "1d") == [(1, 97020, 9.5)]
    candled.ingest(without_ids(lines) + "\n", "--replace", "--symbol=X", name="again.csv")
    assert candled.bars() == right


def test_twins_in_different_chunks_lose_only_the_cancelled_one(candled):
    lines = [TRADES[2], *[TRADES[0]] * 2500, TRADES[2]]
    candled.ingest(without_ids(lines), *KEEP)
    candled.run("cancel", "X", "--day=2025-01-06", "--price=9.7", "--nth=1")
    candled.ingest(without_ids(lines) + "\n", "--replace", "--chunk-kib=32")
    assert candled.ticks() == 2501


def test_ids_repeat_across_venues_and_days(candled):
    lines = [f"2025-01-0{day}T10:00:00Z,5,1,a-1,{venue}" for day in "67" for venue in "NQ"]
    candled.ingest(csv(lines, "time,price,size,id,exchange"), *KEEP, "--dedup")
    assert "4 trades" in candled.run("cancel", "X", "--id=a-1", status=1).err
    candled.run("cancel", "X", "--id=a-1", "--venue=q", "--day=2025-01-07")
    assert candled.query("SELECT day, id, venue FROM corrections") == [("2025-01-07", "a-1", "Q")]


def test_a_day_that_is_partly_kept_is_changed_only_where_that_is_certain(candled):
    rest = ["2025-01-06T14:31:00Z,96000,1,1", "2025-01-06T14:31:50Z,98000,1,2"]
    rest.append("2025-01-06T14:31:20Z,99999,1,3")
    candled.ingest(csv(rest[:2]), "--symbol=X", "--dedup", name="first.csv")
    said = candled.run("cancel", "X", "--id=1", status=1).err
    assert "counted on 2025-01-06, whose ticks are not kept" in said
    candled.ingest(csv([*TRADES, rest[2]]), "--keep-ticks")
    candled.run("cancel", "X", "--id=1007")
    candled.run("cancel", "X", "--id=1008")
    said = candled.run("cancel", "X", "--id=3", status=1).err
    assert "1m bar of X at 2025-01-06T14:31:00Z counts 3 ticks, and 1 are kept" in said
    assert candled.bars() == fresh(candled, csv([*rest, *TRADES[:2], TRADES[4]]), "--dedup")


def test_trades_at_the_close_and_outside_the_session(candled):
    market = (*KEEP, "--hours=09:00-14:31", "--closing-print")
    lines = [*TRADES, "2025-01-06T14:31:00Z,5,1,1"]
    candled.ingest(csv(lines), *market)
    assert "no bar changes" in candled.run("cancel", "X", "--id=1008").out
    candled.run("cancel", "X", "--id=1")
    assert candled.bars() == fresh(candled, csv(TRADES), *market)


def test_bars_that_have_expired_stay_away(candled):
    daemon = candled.serve("--retain=1m:1d")
    daemon.send("#candled symbol=X\n" + csv(TRADES))
    candled.run("cancel", "X", "--id=1007")
    assert candled.bars("interval, low")[:3] == [("1d", 96990), ("1d", 97100), ("1h", 96990)]
    candled.run("cancel", "X", "--id=1007", "--undo")
    assert candled.bars("low", "1d")[0] == (9.7,)
    assert candled.bars(interval="1m") == []
    daemon.stop()


def test_a_daemon_takes_commands_and_requests_and_tells_subscribers(candled):
    web = Web(candled)
    web.write(csv(TRADES), 200, "/ticks", symbol="X")
    follow = ("bars", "X", "--interval=1m", "--follow", "--output=json")
    follower = candled.start(*follow, stdout=subprocess.PIPE).stdout
    assert [json.loads(follower.readline())["count"] for _ in range(3)] == [3, 1, 1]
    with web.subscribe("X") as stream:
        stream.next()
        candled.run("cancel", "X", "--id=1008")
        assert stream.bar("start_s", "state") == (MONDAY_S + 52260, "removed")
        assert json.loads(follower.readline())["state"] == "removed"
        trade = {"symbol": "X", "id": 1007}
        other_site = {"Origin": "http://example.com"}
        web.ask("POST", "/cancel", headers=other_site, status=403, **trade)
        web.ask("GET", "/cancel", status=405, **trade)
        web.ask("POST", "/cancel", "dry-run", status=400, **trade)
        web.ask("POST", "/cancel", status=200, **trade, **{"dry-run": "yes"})
        web.ask("POST", "/cancel", status=404, symbol="X", id=1)
        several = web.ask("POST", "/cancel", status=409, symbol="X", day="2025-01-06")
        assert len(several.json["matches"]) == 3
        web.ask("POST", "/correct", status=200, price=97005, **trade)
        assert stream.bar("low", "close", "state") == (97000, 97005, "revised")
    web.write(csv(["2025-01-06T14:30:07.250Z,97001,1,1010"]), 200, "/ticks", symbol="X")
    assert candled.bars("close, count", "1m")[0] == (97001, 4)
    assert candled.query("SELECT source FROM corrections") == [("command",), ("http",)]
    web.stop()


def test_a_feed_cancels_and_corrects_hours_later(candled):
    web = Web(candled, *STREAM, "--dedup")
    late = "2025-01-07T00:10:00Z"
    trades = "".join(message("t", venue=x, i=i, p=10 + i, s=1) for x in "VW" for i in (1, 2))
    notices = [
        message("x", late, i=1, p=11, s=1),
        message("x", late, i=99, p=11, s=1),
        message("c", late, "W", oi=2, op=12, os=1, ci=7, cp=20, cs=5),
    ]

    def send(text, status):
        counts = web.write(text, status, "/ticks").json
        return counts["accepted"], counts["duplicate"], counts["rejected"]

    assert send(trades + "".join(notices), 400) == (6, 0, 1)
    columns = "day, low, high, volume, count"
    assert candled.bars(columns, "1d") == [("2025-01-06", 11, 20, 7, 3)]
    [(line, reason, text)] = candled.query("SELECT line, reason, text FROM rejects")
    assert (line, text) == (6, notices[1].strip())
    assert reason.startswith("the trade is unknown")
    archive = message("t", venue="W", i=7, p=20, s=5)
    assert send(notices[0] + trades + notices[2] + archive, 200) == (0, 7, 0)
    assert send(message("x", late, "W", i=7, p=20), 200) == (1, 0, 0)
    # Tomorrow's trade 1 was missed, and today's must not be taken for it.
    assert send(message("x", "2025-01-07T15:00:00Z", "W", i=1, p=55), 400) == (0, 0, 1)
    assert candled.bars(columns, "1d") == [("2025-01-06", 11, 12, 2, 2)]
    web.stop()


def test_a_connection_may_begin_with_a_cancel(candled):
    daemon = candled.serve("--cancel-where=type=cancel", "--columns=time=at,price=px")
    daemon.send('{"at":1736173800,"symbol":"X","px":5,"id":1}\n')
    assert candled.ticks() == 1
    daemon.send('{"type":"cancel","symbol":"X","id":1}\n')
    assert candled.ticks() == 0
    daemon.stop()


def test_a_file_has_cancels_and_corrections(candled):
    amendments = [",,,1007,cancel", "2025-01-06T20:00:00Z,96995,,1008,correct"]
    text = csv([f"{line},trade" for line in TRADES] + amendments, "time,price,size,id,type")
    options = ("--cancel-where=type=cancel", "--correct-where=type=correct")
    unkept = candled.ingest(text, *options, "--db=unkept.db", status=3)
    assert (unkept["rejected"], unkept["accepted"]) == (2, 5)
    corrected = [*TRADES[:2], "2025-01-06T14:31:10Z,96995,1,1008", TRADES[4]]
    for extra in ("", "\n"):
        candled.ingest(text + extra, *options, *KEEP, "--replace")
        assert candled.bars() == fresh(candled, csv(corrected), *KEEP)
        assert candled.query("SELECT id FROM corrections") == [("1007",), ("1008",)]


@pytest.mark.parametrize("name_id", [str, "id-{}".format], ids=["numbers", "text"])
def test_random_amendments_leave_the_bars_of_the_surviving_trades(candled, name_id):
    rng = random.Random(SEED)
    trades, lines = {}, []
    for number, tick in enumerate(random_ticks(rng, 4000, span_s=100_000)):
        trades[number] = tick
        lines.append((*tick, name_id(number), "T"))
        if rng.random() < 0.15:
            chosen = rng.choice(list(trades))
            time, symbol, *_ = trades[chosen]
            if rng.random() < 0.5:
                lines.append(("", symbol, "", "", name_id(chosen), "X"))
                del trades[chosen]
            else:
                trades[chosen] = (time, symbol, Decimal(rng.randrange(10**6)) / 100, number)
                lines.append(("", *trades[chosen][1:], name_id(chosen), "C"))
    text = HEADER.replace("\n", ",id,type\n") + as_csv(lines)
    options = ("--cancel-where=type=X", "--correct-where=type=C", "--chunk-kib=32")
    report = candled.ingest(text, *options, "--keep-ticks", "--commit-bars=1000")
    assert report["accepted"] == len(lines)
    assert candled.bars(COLUMNS) == bars_of(trades.values())
    candled.ingest(text + "\n", *options, "--replace")
    assert candled.bars(COLUMNS) == bars_of(trades.values())
