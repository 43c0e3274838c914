"""A new interval's history, when it takes many steps to build."""

import pytest
from harness import wait_until

T = 1704067200
MINUTES = 60000
INTERVALS = ("--intervals", "1m,5m,1d,1w")


def minutes(symbols, first, end, price=1):
    return "time,symbol,price,size\n" + "".join(
        f"{T + i * 60},S{s},{price + i % 11},1\n" for i in range(first, end) for s in range(symbols)
    )


def expected(candled, *contents):
    for i, content in enumerate(contents):
        candled.ingest(content, "--db", "whole.db", *INTERVALS, name=f"part{i}.csv")
    return candled.bars(db="whole.db")


@pytest.mark.parametrize(("symbols", "through_daemon"), [(1, False), (1, True), (2000, True)])
def test_an_import_ends_with_the_history_of_its_new_intervals(candled, symbols, through_daemon):
    end = MINUTES // symbols + 2
    old, new = minutes(symbols, 0, end), minutes(symbols, end, end + 1)
    candled.ingest(old, "--intervals", "1m")
    if through_daemon:
        candled.serve()
    candled.ingest(new, *INTERVALS, name="new.csv")
    assert candled.bars() == expected(candled, old, new)


def test_a_replacement_can_add_intervals(candled):
    first, end = 30 * 1440, 31 * 1440
    fixed = minutes(1, first, end, price=50)
    candled.ingest(minutes(1, 0, MINUTES), "--intervals", "1m")
    candled.ingest(fixed, "--replace", *INTERVALS, name="fixed.csv")
    whole = expected(candled, minutes(1, 0, first), fixed, minutes(1, end, MINUTES))
    assert candled.bars() == whole


def test_a_daemon_goes_on_with_a_history_after_a_kill(candled):
    old, new = minutes(1, 0, MINUTES), minutes(1, MINUTES, MINUTES + 1)
    candled.ingest(old, "--intervals", "1m")
    daemon = candled.serve(*INTERVALS)
    daemon.send(new)
    daemon.kill()
    candled.serve()
    whole = expected(candled, old, new)
    wait_until(lambda: candled.bars() == whole, pause_s=0.1)
