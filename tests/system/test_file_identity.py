"""Files that only begin alike are told apart, and a known file that changed is noticed."""

import os

import pytest
from format1 import HEADER, T, ticks
from harness import wait_until


def prices(*values):
    return "time,price,size\n" + "".join(f"{T + n},{p},1\n" for n, p in enumerate(values))


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ('{"event":"subscribed"}\n', '{{"time":{},"price":{},"size":1}}\n'),
        (f"time,price,size\n{T},null,null\n", "{},{},1\n"),
    ],
    ids=["a greeting", "a null row"],
)
def test_files_that_share_only_a_line_without_a_tick_are_unrelated(candled, start, line):
    for name, first in ("A.txt", 1), ("B.txt", 11), ("A (1).txt", 21):
        text = start + "".join(line.format(T + 60 * n, n) for n in range(first, first + 5))
        symbol = ["--symbol=A"] * (first == 21)
        done = candled.run("ingest", *symbol, candled.write(name, text), status=None)
        assert "accepted=5 " in done.out and "begins as" not in done.err, done.said
    assert candled.bars("symbol, open, count", "1d") == [("A", 1, 10), ("B", 11, 5)]


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["ingest", "replace"])
@pytest.mark.parametrize("other", [(1, 1, 7), (1, 1), (1, 1, 2, 7)], ids=str)
def test_a_file_that_begins_as_another_keeps_its_own_symbol(candled, other, options):
    candled.ingest(prices(1, 1, 2), name="AAA.csv")
    done = candled.run("ingest", *options, candled.write("BBB.csv", prices(*other)))
    assert "begins as AAA.csv did" in done.err
    wanted = [("AAA", 2, 3), ("BBB", other[-1], len(other))]
    assert candled.bars("symbol, close, count", "1d") == wanted


@pytest.mark.parametrize("length", [40, 9000], ids=["small", "several blocks"])
@pytest.mark.parametrize("name", ["X.csv", "other.csv"])
def test_a_shorter_file_that_ends_differently_is_refused(candled, length, name):
    candled.ingest(HEADER + ticks("A", range(length)))
    shorter = HEADER + ticks("A", range(length * 2 // 3)) + ticks("A", [length + 5])
    assert "--replace" in candled.ingest(shorter, name=name, status=1)["said"]
    assert candled.ticks() == length


def test_a_file_whose_days_were_replaced_is_refused_until_it_replaces_them(candled):
    first = HEADER + ticks("A", range(5))
    candled.ingest(first)
    candled.ingest(HEADER + ticks("A", range(10, 14)), "--replace", name="new.csv")
    assert "A on 2025-01-06 was replaced" in candled.ingest(first, status=1)["said"]
    candled.run("ingest", "--replace", "X.csv")
    assert candled.ingest(first)["outcome"] == "known"
    assert candled.bars("open, count", "1d") == [(1, 5)]


def test_a_watched_half_line_waits_although_the_file_s_time_is_old(candled):
    path = candled.folder / candled.write("in/a.csv", f"{T},A,1,1\n{T},A,2,1")
    os.utime(path, (T, T))
    candled.serve("--watch=in")
    wait_until(candled.ticks)
    with path.open("a") as file:
        file.write("5\n")
    wait_until(lambda: candled.ticks() == 2)
    assert candled.bars("volume", "1d") == [(16,)]


def test_a_watched_half_line_counts_although_the_file_s_time_is_in_the_future(candled):
    path = candled.folder / candled.write("in/a.csv", f"{T},A,1,1\n{T},A,2,1")
    os.utime(path, (2 * T, 2 * T))
    candled.serve("--watch=in", "--watch-quiet-s=1")
    wait_until(lambda: candled.ticks() == 2)


@pytest.mark.parametrize("grows", [False, True], ids=["in place", "while it grows"])
def test_an_edit_to_a_watched_file_s_earlier_part_is_an_error(candled, grows):
    text = HEADER + ticks("A", range(9000))
    path = candled.folder / candled.write("in/a.csv", text)
    daemon = candled.serve("--watch=in")
    wait_until(lambda: candled.ticks() == 9000)
    with path.open("r+") as file:
        file.write(text.replace(",A,100,", ",A,999,") + ticks("A", [9000]) * grows)
    daemon.wait_for_log("error: in/a.csv: its earlier part was edited")
    assert candled.ticks() in (9000, 9000 + grows)
