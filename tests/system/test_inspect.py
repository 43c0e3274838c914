"""What inspect, an import's report and its progress tell the user."""

import os
import pty
import select
import subprocess

from harness import wait_until
from reading import ISO, T, inspect

TEXT = f"timestamp,price,qty\n{T}000,12.5,3\n{T + 86400}000,13,1\n"


def test_inspect_shows_the_layout_and_the_first_ticks_and_writes_nothing(candled):
    out = candled.run("inspect", "--zone=Asia/Tokyo", candled.write("BRK.B.csv", TEXT)).out
    assert "time=timestamp,price=price,size=qty" in out
    assert "BRK.B (from the file's name)" in out
    assert "ms, by magnitude" in out
    assert "days in Asia/Tokyo" in out
    assert f"time={ISO} day=2025-01-06 symbol=BRK.B price=12.5 size=3" in out
    assert os.listdir(candled.folder) == ["BRK.B.csv"]


def test_inspect_gives_each_verdict_with_its_line(candled):
    text = f"{TEXT}\n{T},x,1\n{T},,\n{T + 7200},1,1\n"
    records = inspect(candled, text, "--hours=14:00-15:00")["records"]
    verdicts = [(record["line"], record["verdict"]) for record in records[2:]]
    assert verdicts == [(5, "rejected"), (6, "empty"), (7, "outside")]


def test_inspect_stops_after_ten_ticks(candled):
    assert len(inspect(candled, TEXT * 20)["records"]) == 10


def test_inspect_shows_the_first_file_of_a_folder(candled):
    candled.write("in/B.csv", TEXT)
    candled.write("in/A.csv", TEXT)
    assert candled.run("inspect", "in").out.startswith("in/A.csv\n")


def test_an_import_ends_with_its_counts_symbols_and_dates(candled):
    done = candled.run("ingest", candled.write("A.csv", TEXT))
    assert "accepted=2 rejected=0 duplicate=0 empty=0 filtered=0 outside=0" in done.out
    assert "A, from 2025-01-06 to 2025-01-07" in done.out
    assert done.err == ""


def test_the_json_report_says_what_was_assumed(candled):
    report = candled.ingest(TEXT)
    assert (report["symbols"], report["last_day"]) == (["X"], "2025-01-07")
    assert report["assumed"] == inspect(candled, TEXT)["assumed"]


def test_a_long_import_shows_progress_on_a_terminal(candled):
    screen, terminal = pty.openpty()
    process = candled.start("ingest", "--symbol=X", "-", stdin=subprocess.PIPE, stderr=terminal)
    process.stdin.write(TEXT.encode() * 10000)
    process.stdin.flush()
    wait_until(lambda: select.select([screen], [], [], 0)[0], "progress")
    assert b"MB/s" in os.read(screen, 4096)
    process.stdin.close()
    assert process.wait() == 0
    os.close(screen)
    os.close(terminal)
