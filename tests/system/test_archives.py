"""Compressed files, standard input and folders."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import struct
import subprocess
import zipfile

import pytest
from reading import T, refusal

TICKS = 2000
TEXT = b"time,price,size\n" + b"".join(b"%d,%d,1\n" % (T + i, i % 97 + 1) for i in range(TICKS))


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def zstd_frame(data):
    """One block that is stored as it is, since Python has no zstd."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + struct.pack("<I", len(data) << 3 | 1)[:3] + data


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd_frame,
    "zip": lambda data: zipped({"AAA.csv": data}),
}


def flipped(data):
    at = len(data) * 3 // 4
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]


def one_tick(price):
    return f"time,price\n{T},{price}\n"


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_is_read_from_a_file_or_a_pipe(candled, kind):
    packed = PACKERS[kind](TEXT)
    candled.ingest(packed, name=f"AAA.csv.{kind}")
    candled.run("ingest", "--symbol=BBB", "-", stdin=packed)
    assert candled.bars("symbol, count", "1d") == [("AAA", TICKS), ("BBB", TICKS)]


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_that_was_cut_short_stores_nothing(candled, kind):
    assert "damaged" in refusal(candled, PACKERS[kind](TEXT)[:-30])


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zip"])
def test_an_archive_with_a_flipped_bit_stores_nothing(candled, kind):
    assert "damaged" in refusal(candled, flipped(PACKERS[kind](TEXT)))


def test_damage_found_after_some_steps_names_the_days_to_replace(candled):
    rows = b"".join(b"%d,1,1\n" % (T + i) for i in range(200000))
    packed = gzip.compress(rows, 1)[:-8] + bytes(8)
    report = candled.ingest(packed, "--commit-bars=100", "--chunk-kib=32", "--threads=1", status=1)
    first, last = candled.query("SELECT min(day), max(day) FROM daily")[0]
    assert f"from {first} to {last} need --replace" in report["error"]


def test_joined_gzip_files_are_read_to_the_end(candled):
    packed = gzip.compress(TEXT[:999]) + gzip.compress(TEXT[999:])
    assert candled.ingest(packed)["accepted"] == TICKS


DOWNLOAD = {
    "AAA.csv": one_tick(1),
    "AAA.txt": "Status report\nGap of 78s found\n",
    "AAA.csv.CHECKSUM": "00ff  AAA.csv\n",
    "README.txt": "Thank you\n",
    "manifest.json": '{\n"files": 2\n}\n',
    ".hidden": "x",
    "more/BBB.txt": one_tick(2),
}


def test_a_zip_gives_each_data_file_and_passes_over_the_rest(candled):
    candled.run("ingest", candled.write("all.zip", zipped(DOWNLOAD)))
    assert candled.bars("symbol, close", "1d") == [("AAA", 1), ("BBB", 2)]


def test_a_folder_gives_each_data_file_and_passes_over_the_rest(candled):
    for name, content in DOWNLOAD.items():
        candled.write(f"in/{name}", content)
    assert "AAA.txt: passed over" in candled.run("ingest", "in").err
    assert candled.bars("symbol, close", "1d") == [("AAA", 1), ("BBB", 2)]


def test_a_refused_file_does_not_stop_the_rest_of_its_folder(candled):
    candled.write("in/1.csv.gz", gzip.compress(one_tick(1).encode()))
    candled.write("in/2.csv", "nothing to see\n")
    candled.write("in/10.csv.gz", gzip.compress(one_tick(3).encode()))
    lines = candled.run("ingest", "--output=json", "in", status=1).out.splitlines()
    assert [json.loads(line)["outcome"] for line in lines] == ["imported", "failed", "imported"]


def test_standard_input_without_symbols_needs_one(candled):
    assert "--symbol" in candled.run("ingest", "-", stdin=one_tick(1), status=1).err


def test_a_workbook_is_refused_with_advice(candled):
    done = candled.run(
        "ingest", candled.write("X.xlsx", zipped({"[Content_Types].xml": "<a/>"})), status=1
    )
    assert "as CSV" in done.err


@pytest.mark.skipif(shutil.which("zstd") is None, reason="no zstd")
def test_zstd_with_a_long_window_is_read_to_its_end(candled):
    text = b"1736173800,5,1\n" * 50000
    packed = subprocess.check_output(["zstd", "--long=31"], input=text)
    assert "cut short" in candled.ingest(packed[:-2], name="X.csv.zst", status=1)["said"]
    assert candled.ingest(packed * 2, name="X.csv.zst")["accepted"] == 100000
