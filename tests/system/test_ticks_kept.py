"""Which ticks a daemon and an import keep, for how long, and what `status` says of them."""

import gzip
import json
import random

from brokers import serve
from harness import SEED, wait_until
from web import MONDAY_S, Web, trade

T = MONDAY_S
DAY = 86400


def kept(candled, column="price", symbol="X"):
    out = candled.run("ticks", symbol, "--output=json", status=None).out
    return [json.loads(line)[column] for line in out.splitlines()]


def live(candled):
    return candled.status()["ticks"]["live"]


def test_sockets_and_http_are_kept_by_default_and_shown_in_the_status(candled):
    web = Web(candled)
    web.send(f"{T},X,1,1\n")
    web.write(trade("X", 2, T + 1))
    web.write(f"{T + DAY},X,3,1\n", 200, "/ticks")
    candled.ingest(f"{T - DAY},0.5,1\n", "--keep-ticks")
    web.send(f"{T + 2 * DAY},Y,1,1\n")
    assert kept(candled) == [0.5, 1, 2, 3]
    shown = candled.status()["ticks"]
    for kind, wanted in {"live": (4, "06", "08"), "files": (1, "05", "05")}.items():
        own = shown[kind]
        assert (own["count"], own["first_day"][-2:], own["last_day"][-2:]) == wanted
        assert own["bytes"] == web.metric(f'kept_tick_bytes{{kind="{kind}"}}') > 0
    assert "from 2025-01-06 to 2025-01-08; tick-days=7 tick-gib=10\n" in candled.run("status").out
    web.kill()
    stopped = json.loads(candled.run("status", "--output=json", status=1).out)["ticks"]
    assert stopped == {**shown, "tick_days": None, "tick_gib": None}


def test_a_brokers_ticks_are_kept(candled, broker):
    broker.publish(f"{T},X,2,1", f"{T},X,1,1")
    serve(candled, broker)
    wait_until(lambda: candled.ticks() == 2)
    assert kept(candled) == [2, 1]


def test_ticks_are_kept_as_they_were_counted(candled):
    daemon = candled.serve("--max-symbols=3")
    daemon.send(f"#candled cumulative=yes\n{T},X,1,50\n{T + 1},X,1,62\n{T + 2},X,1,60\n")
    daemon.send(f"#candled cumulative=yes\n{T + 3},X,1,63.5\n")
    assert kept(candled, "size") == [50, 12, 0, 1.5]
    daemon.send(f"time,symbol,bid,ask\n{T},Q,1,\n{T + 1},Q,,3\n{T + 2},Q,2,\n")
    assert kept(candled, symbol="Q") == [2, 2.5]
    header = "#candled dedup=yes\ntime,symbol,price,size,id\n"
    daemon.send(f"{header}{T},D,1,1,1\n{T},D,2,1,1\n{T},D,3,1,2\n")
    daemon.send(f"{header}{T},D,4,1,2\n{T},D,5,1,3\n")
    # The day of D needs ids, and there is no room for a fourth symbol.
    daemon.send(f"{T},D,6,1\n{T},Z,7,1\n{T + DAY},D,8,1\n{T},D,bad,1\n")
    assert kept(candled, symbol="D") == [1, 3, 5, 8]
    assert live(candled)["count"] == candled.ticks() == 10


def test_a_reload_changes_the_limits(candled):
    def limit(days):
        return candled.write("a.ini", f"tick-days = {days}\n")

    candled.ingest(f"{T - DAY},0.5,1\n", "--keep-ticks")
    daemon = candled.serve("--config", limit(0))
    daemon.send(f"{T},X,1,1\n")
    assert kept(candled) == [0.5]
    limit(0.5)
    assert daemon.reload()
    daemon.send(f"{T},X,2,1\n")
    assert (kept(candled), candled.status()["ticks"]["tick_days"]) == ([0.5, 2], 0.5)
    limit(-1)
    assert not daemon.reload()
    limit(0)
    assert daemon.reload()
    wait_until(lambda: kept(candled) == [0.5], pause_s=0.1)
    assert candled.ticks() == 3


def test_live_ticks_expire_by_age_while_nothing_arrives(candled):
    candled.ingest(f"{T},0.5,1\n", "--keep-ticks")
    candled.serve("--tick-days=0.00001").send(f"{T + 1},X,1,1\n")
    wait_until(lambda: kept(candled) == [0.5], pause_s=0.1)
    assert candled.ticks() == 2


def test_the_oldest_days_go_to_stay_under_the_size(candled):
    draw = random.Random(SEED).random
    daemon = candled.serve("--tick-gib=0.00002")
    for day in range(6):
        daemon.send("".join(f"{T + day * DAY + i},X,{draw():.9f},1\n" for i in range(1500)))
    wait_until(lambda: live(candled)["bytes"] <= 0.00002 * 2**30, pause_s=0.1)
    left = live(candled)
    days = int(left["last_day"][-2:]) - int(left["first_day"][-2:]) + 1
    assert (left["last_day"], left["count"]) == ("2025-01-11", 1500 * days)
    assert 2 <= days < 6


def test_keep_ticks_applies_to_any_file_and_is_no_reading_option(candled):
    def text(price):
        return f"{T + 60 * price},X,{price},1\n"

    config = candled.write("a.ini", "keep-ticks = yes\n")
    candled.ingest(text(1), "--config", config)
    assert candled.ingest(text(1))["outcome"] == "known"
    candled.run("ingest", "--keep-ticks", "-", stdin=text(2))
    candled.write("on/X.csv", text(3))
    candled.write("off/X.csv", text(4))
    sections = "[source on]\nwatch = on\n[source off]\nwatch = off\nkeep-ticks = no\n"
    daemon = candled.serve("--config", candled.write("b.ini", f"keep-ticks = yes\n{sections}"))
    candled.ingest(gzip.compress(text(5).encode()), "--keep-ticks", name="X.csv.gz")
    assert "cannot be given here" in daemon.send(f"#candled keep-ticks=yes\n{text(6)}")
    wait_until(lambda: candled.ticks() == 5)
    assert kept(candled) == [1, 2, 3, 5]
    assert candled.status()["ticks"]["files"]["count"] == 4
