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
import zlib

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


class Unseekable(io.BytesIO):
    """Makes zipfile put each checksum after its data."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("file", [io.BytesIO, Unseekable])
@pytest.mark.parametrize("zip64", [False, True])
def test_each_member_of_a_zip_is_held_to_its_own_checksum(candled, method, file, zip64):
    texts = {name: TEXT.replace(b",1\n", b",%d\n" % n) for n, name in enumerate("ABC", 1)}
    out = file()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, text in texts.items():
            with archive.open(f"{name}.csv", "w", force_zip64=zip64) as member:
                member.write(text)
    packed = out.getvalue().replace(struct.pack("<I", zlib.crc32(texts["B"])), b"oops")
    assert "damaged" in candled.run("ingest", candled.write("all.zip", packed), status=1).err
    assert candled.bars("symbol, count", "1d") == [("A", TICKS), ("C", TICKS)]


def test_a_gzip_header_may_have_its_own_checksum(candled):
    header = b"\x1f\x8b\x08\x0a" + bytes(6) + b"X.csv\0"
    packed = header + struct.pack("<H", zlib.crc32(header) & 0xFFFF) + gzip.compress(TEXT)[10:]
    assert candled.ingest(packed)["accepted"] == TICKS


def test_bytes_after_the_end_of_a_gzip_file_are_damage(candled):
    assert "damaged" in refusal(candled, gzip.compress(TEXT) + b"1736121600,1,1\n")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_among_many_small_files_each_repeat_is_refused_alone(candled, pack):
    for day in range(60):
        rows = [f"{T + day * 86400 + 60 * i},X,{i + 1},1\n" for i in range(5)]
        for name, lines in [("a", rows), ("b", rows[::-1])][: 1 + (day % 3 == 0)]:
            text = "time,symbol,price,size\n" + "".join(lines)
            candled.write(f"in/{day}{name}.csv", pack(text.encode()))
    lines = candled.run("ingest", "--output=json", "in", status=1).out.splitlines()
    failed = [report["file"] for report in map(json.loads, lines) if report["outcome"] == "failed"]
    assert failed == [f"in/{day}b.csv" for day in range(0, 60, 3)]
    assert candled.bars("count", "1d") == [(5,)] * 60
    assert candled.query("SELECT count(*) FROM sources WHERE finished") == [(60,)]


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
