"""/stream, and `bars --follow`."""

import json
import subprocess
import time

import pytest
from harness import LONG, PATIENCE_S, wait_until
from web import MONDAY_S, Web, trade, view


@pytest.fixture
def web(candled):
    daemon = Web(candled, "--intervals=1s,1m,1d", "--max-subscribers=3")
    yield daemon
    daemon.stop()


def minute(count):
    return MONDAY_S + 60 * count


def minutes(first, end):
    return "".join(trade("A", 1, minute(count)) for count in range(first, end))


def by_start(bars):
    return {bar["start_s"]: bar for bar in bars}


def test_a_snapshot_comes_first_and_then_only_the_bars_that_changed(candled, web):
    web.write(minutes(0, 3) + minutes(4, 6))
    with web.subscribe("A", limit=2) as stream:
        name, snapshot = stream.next()
        assert (name, snapshot["from_s"]) == ("snapshot", minute(4))
        assert stream.bars == by_start(view(candled, "A", "1m")[-2:])
        web.write(trade("B", 1, minute(5)))
        web.write(trade("A", 7, minute(1)) + trade("A", 8, minute(3)) + trade("A", 9, minute(6)))
        assert [stream.bar("start_s", "high", "state") for _ in range(3)] == [
            (minute(1), 7, "revised"),
            (minute(3), 8, "revised"),
            (minute(6), 9, "closed"),
        ]


def test_a_bar_opens_closes_by_the_clock_and_is_revised_by_a_late_tick(web):
    with web.subscribe("NEW", "1s") as stream:
        assert stream.next() == ("snapshot", {"from_s": None, "bars": []})
        state = None
        while state != "open":  # On a busy machine the second may be over first.
            soon_s = int(time.time()) + 1
            web.send(trade("NEW", 5, soon_s))
            [state] = stream.bar("state")
        assert stream.bar("close", "state") == (5, "closed")
        assert time.time() >= soon_s + 1
        web.write(trade("NEW", 6, soon_s))
        assert stream.bar("close", "state") == (6, "revised")


def test_a_print_at_the_close_changes_the_last_bar(candled):
    web = Web(candled, "--hours=00:00-01:00", "--closing-print")
    with web.subscribe("A") as stream:
        stream.next()
        web.write(trade("A", 5, minute(60)))
        assert stream.bar("start_s") == (minute(59),)


def test_a_reconnect_misses_nothing_even_across_a_restart(candled):
    web = Web(candled)
    web.write(minutes(0, 1200))
    with web.subscribe("A", limit=1) as stream:
        stream.next()
        web.stop()
        assert stream.next() is None
    web = Web(candled)
    web.write(trade("A", 9, minute(700)) + minutes(1200, 1500))
    with web.subscribe("A", last_id=stream.id, limit=1) as again:
        assert again.next()[1]["from_s"] == minute(200)
        assert again.bars == by_start(view(candled, "A", "1m")[200:])


def test_what_is_too_old_or_too_much_to_tell_is_called_stale(web):
    web.write(minutes(0, 1100))
    with web.subscribe("A") as stream:
        stream.next()
        web.write(trade("A", 9, minute(5) + 1))
        assert stream.bar("start_s", "state") == (minute(5), "revised")
        web.write(minutes(5, 8))
        assert stream.next() == ("stale", {"from_s": minute(5), "to_s": minute(7) + 1})
        web.write(minutes(1100, 4000))
        assert stream.next() == ("stale", {"from_s": minute(100), "to_s": minute(2000)})
        assert stream.next()[0] == "snapshot"
        assert sorted(stream.bars) == [minute(count) for count in range(2000, 4000)]


def test_bars_that_are_replaced_or_deleted_are_revised_or_removed(candled, web):
    web.write(minutes(0, 3) + minutes(1440, 1441))
    with web.subscribe("A") as stream:
        stream.next()
        better = candled.write("a.lp", trade("A", 0.5, minute(0)) + minutes(2, 3))
        candled.run("ingest", "--replace", "--force", better)
        assert [stream.bar("state", "close") for _ in "ab"] == [("revised", 0.5), ("removed", None)]
        assert stream.bars == by_start(view(candled, "A", "1m"))
        candled.run("delete", "A", "--force")
        while stream.bars:
            assert stream.bar("state") == ("removed",)
        web.write(minutes(5, 6))
        assert stream.bar("start_s", "state") == (minute(5), "closed")


@pytest.mark.parametrize("interval", ["1m", "15m"])
def test_after_ticks_in_any_order_a_subscriber_has_the_stored_bars(web, rng, interval):
    with web.subscribe("A", interval) as stream:
        for _ in range(1000 if LONG else 40):
            times = [MONDAY_S + rng.randrange(30000) for _ in range(rng.randrange(1, 9))]
            web.write("".join(trade("A", rng.random(), at, rng.random()) for at in times))
        web.write(trade("A", 1, minute(900)))
        while minute(900) not in stream.bars:
            stream.next()
        assert stream.bars == by_start(web.get("/bars", symbol="A", interval=interval).json["bars"])


def test_a_subscriber_that_does_not_read_gets_the_latest_state_and_no_queue(candled, web):
    rounds, bars = 60, 900
    with web.subscribe("A") as slow, web.subscribe("A", "1d") as quick:
        quick.next()
        for _ in range(rounds):
            web.write(minutes(0, bars))
            quick.next()
        events = 0
        while slow.bars.get(minute(bars - 1), {}).get("count") != rounds:
            events += slow.next() is not None
        assert slow.bars == by_start(view(candled, "A", "1m"))
        assert events < rounds * bars * 0.75


def test_subscribers_are_bounded_and_one_that_hangs_up_makes_room(web):
    with web.subscribe("A"), web.subscribe("B"):
        with web.subscribe("C"):
            assert "--max-subscribers 3" in web.get("/stream", 503, symbol="A").text
        wait_until(lambda: web.metric("subscribers") == 2)
        with web.subscribe("D") as stream:
            assert stream.next()[0] == "snapshot"


def follow(candled, *args):
    return candled.start("bars", "A", "--follow", *args, stdout=subprocess.PIPE, text=True)


def test_follow_prints_the_newest_bars_and_then_their_changes(candled):
    daemon = candled.serve()
    daemon.send(minutes(0, 30))
    process = follow(candled, "--interval=1m")
    lines = [process.stdout.readline().split() for _ in range(11)]
    assert (lines[0][-1], lines[1][1], lines[10][-1]) == ("state", "00:20:00", "closed")
    daemon.send(trade("A", 7, minute(2)))
    assert " ".join(process.stdout.readline().split()) == "2025-01-06 00:02:00 1 7 1 7 2 2 revised"
    process.stdout.close()
    assert process.wait(PATIENCE_S) == 0


def test_follow_waits_for_a_symbol_and_skips_no_bar_of_an_import(candled, web):
    process = follow(candled, "--interval=1m", "--output=json", "--from=2025-01-06T00:10")
    for first, end in (10, 20), (20, 3000):
        web.write(minutes(0 if first == 10 else first, end))
        printed = [json.loads(process.stdout.readline()) for _ in range(first, end)]
        assert [bar["start_s"] for bar in printed] == [minute(at) for at in range(first, end)]
    assert "--to" in candled.run("bars", "A", "--follow", "--to=2025-01-06", status=2).err


def test_follow_sees_a_bar_close_with_no_daemon(candled):
    candled.run("ingest", "--intervals=1s", candled.write("a", trade("A", 5, int(time.time()) + 1)))
    process = follow(candled, "--interval=1s", "--output=csv")
    states = [process.stdout.readline().split(",")[-1] for _ in range(2)]
    while states[-1] == "open\n":
        states.append(process.stdout.readline().split(",")[-1])
    assert (states[0], states[-1]) == ("state\n", "closed\n")
