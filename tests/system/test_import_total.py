"""An import of several files ends with a total."""

import json

from reading import T


def write_files(candled, count):
    for number in range(count):
        candled.write(f"in/S{number}.csv", f"time,price,size\n{T + 86400 * number},5,1\n")


def test_of_many_files_only_those_that_need_attention_are_detailed(candled):
    write_files(candled, 6)
    candled.write("in/S1.csv", f"time,price,size\n{T},7,1\n{T},x,1\n")
    candled.write("in/S4.csv", "a,b\n1,2\n")
    done = candled.run("ingest", "in", status=1)
    assert [line.split(":")[0] for line in done.out.splitlines() if line[0] != " "] == [
        "in/S1.csv",
        "total of 6 files",
    ]
    assert done.out.splitlines()[-3:] == [
        "total of 6 files: accepted=5 rejected=1 duplicate=0 empty=0 filtered=0 outside=0",
        "  files      5 imported, 1 failed",
        "  bars       S0, S1, S2, S3, S5, from 2025-01-06 to 2025-01-11",
    ]
    assert "in/S4.csv" in done.err
    assert "5 already imported" in candled.run("ingest", "in", status=1).out


def test_a_few_files_are_all_detailed(candled):
    write_files(candled, 3)
    assert candled.run("ingest", "in").out.count("accepted=") == 4


def test_json_has_one_object_for_each_file_and_no_total(candled):
    write_files(candled, 6)
    lines = candled.run("ingest", "--output=json", "in").out.splitlines()
    assert [json.loads(line)["accepted"] for line in lines] == [1] * 6


def test_a_notice_that_every_daily_file_gets_is_not_repeated_for_all(candled):
    for number in range(8):
        candled.write(f"in/S{number}.csv", f"date,o,h,l,c\n2025-01-06,2,{4 + number},1,3\n")
    done = candled.run("ingest", "in")
    assert done.out.startswith("total of 8 files: accepted=8 ")
    assert done.err.count("make no 1h bars") == 3
