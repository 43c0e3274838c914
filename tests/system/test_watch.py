"""--watch takes files that are there, arrive, grow and are rotated, once each."""

import gzip
import io
import os
import shutil
import zipfile
from itertools import count, pairwise
from pathlib import Path

import pytest
import reference
from harness import wait_until

T = 1736173800
BAD = "time,colour\n1736173800,red\n"
MARKS = count(T)


@pytest.fixture
def folder(candled):
    (candled.folder / "in").mkdir()
    return candled.folder / "in"


def append(path, data):
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else data.encode())


def counted(candled):
    return candled.query("SELECT total(count) FROM daily WHERE symbol != 'MARK'")[0][0]


def wait_for(candled, total):
    wait_until(lambda: counted(candled) >= total, f"{total} ticks")
    assert counted(candled) == total


def let_it_look(candled, folder):
    """A newer file is taken after the older ones, so all that was there has then been looked at."""
    mark = next(MARKS)
    (folder / f"mark-{mark}.csv").write_text(f"{mark},MARK,1,1\n")
    wait_until(lambda: candled.query("SELECT 1 FROM sources WHERE name LIKE ?", f"%-{mark}.csv"))


def bars(candled):
    return [bar for bar in candled.bars(reference.COLUMNS) if bar[0] != "MARK"]


def test_files_that_are_there_or_arrive_count_once_under_any_name(candled, folder, rng):
    ticks = reference.random_ticks(rng, 300)
    (folder / "there.csv").write_text(reference.as_csv(ticks[:100]))
    daemon = candled.serve("--watch", "in")
    wait_for(candled, 100)
    candled.write("in/new/deep/a.csv", reference.as_csv(ticks[100:200]))
    wait_for(candled, 200)
    shutil.copy(folder / "there.csv", folder / "copy.csv")
    os.link(folder / "there.csv", folder / "link.csv")
    (folder / "b.csv.part").write_text(reference.as_csv(ticks[200:]))
    let_it_look(candled, folder)
    assert counted(candled) == 200
    daemon.stop()
    (folder / "b.csv.part").rename(folder / "b.csv")
    daemon = candled.serve("--watch", "in")
    let_it_look(candled, folder)
    assert bars(candled) == reference.bars_of(ticks)
    assert "error" not in daemon.log


def test_a_growing_file_is_followed_through_half_written_lines_and_restarts(candled, folder, rng):
    ticks = reference.random_ticks(rng, 5000)
    text = reference.HEADER + reference.as_csv(ticks)
    cuts = [0, 7, 30, *sorted(rng.sample(range(100, len(text)), 6)), len(text)]
    daemon = candled.serve("--watch", "in")
    for start, end in pairwise(cuts):
        append(folder / "a.csv", text[start:end])
        let_it_look(candled, folder)
        assert counted(candled) == max(text.count("\n", 0, end) - 1, 0)
        if rng.random() < 0.4:
            daemon.kill()
            daemon = candled.serve("--watch", "in")
    assert bars(candled) == reference.bars_of(ticks)


def rename(path):
    path.rename(f"{path}.1")


def copy_and_truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def compress(path):
    with gzip.open(f"{path}.1.gz", "wb") as packed:
        packed.write(path.read_bytes())
    path.unlink()


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
def test_rotation_loses_nothing_and_the_header_and_symbol_carry_on(
    candled, folder, rotate, running
):
    lines = [f"{i},{T + i}\n" for i in range(1, 31)]
    path = folder / "ES.csv"
    append(path, "price,time\n" + "".join(lines[:10]))
    daemon = candled.serve("--watch", "in")
    wait_for(candled, 10)
    if not running:
        daemon.stop()
    append(path, "".join(lines[10:15]))
    rotate(path)
    append(path, "".join(lines[15:]))
    daemon = daemon if running else candled.serve("--watch", "in")
    wait_for(candled, 30)
    let_it_look(candled, folder)
    daemon.stop()
    assert candled.bars("symbol, open, close, count", "1d")[0] == ("ES", 1, 30, 30)
    assert "error" not in daemon.log


def test_a_writer_that_does_not_append_is_followed_past_the_hole_of_a_truncation(
    candled, folder, rng
):
    ticks = reference.random_ticks(rng, 9000)
    daemon = candled.serve("--watch", "in")
    with (folder / "a.csv").open("w") as file:
        file.write(reference.HEADER)
        for end in range(1000, 9001, 1000):
            file.write(reference.as_csv(ticks[end - 1000 : end]))
            file.flush()
            wait_for(candled, end)
            if end % 3000 == 0:
                (folder / f"a.csv.{end}.gz").write_bytes(
                    gzip.compress(Path(file.name).read_bytes())
                )
                os.truncate(file.name, 0)
    let_it_look(candled, folder)
    daemon.stop()
    assert bars(candled) == reference.bars_of(ticks)
    assert "error" not in daemon.log


def test_a_file_that_is_moved_out_is_read_to_its_end(candled, folder):
    with (folder / "a.csv").open("w", buffering=1) as file:
        file.write(f"{T},A,1,1\n")
        candled.serve("--watch", "in")
        wait_for(candled, 1)
        (folder / "a.csv").rename(candled.folder / "gone.csv")
        let_it_look(candled, folder)
        file.write(f"{T},A,2,1\n")
    wait_for(candled, 2)


def test_a_last_line_with_no_newline_counts_only_after_the_quiet(candled, folder):
    append(folder / "a.csv", f"{T},A,1,1\n{T},A,2,1")
    daemon = candled.serve("--watch", "in", "--config", candled.write("c.ini", ""))
    let_it_look(candled, folder)
    assert counted(candled) == 1
    candled.write("c.ini", "watch-quiet-s = 1")
    daemon.reload()
    wait_for(candled, 2)
    append(folder / "a.csv", f"\n{T},A,3,1\n")
    wait_for(candled, 3)


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", data)
    return out.getvalue()


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("a.zip", zipped)])
def test_nothing_of_an_archive_lands_until_it_is_complete(candled, folder, rng, name, pack):
    ticks = reference.random_ticks(rng, 10000)
    data = pack(reference.as_csv(ticks).encode())
    daemon = candled.serve("--watch", "in", "--chunk-kib", 32, "--commit-bars", 1)
    cuts = [0, 1, len(data) // 2, len(data) - 4]
    for start, end in pairwise(cuts):
        append(folder / name, data[start:end])
        let_it_look(candled, folder)
        assert counted(candled) == 0
    append(folder / name, data[-4:])
    wait_for(candled, len(ticks))
    assert bars(candled) == reference.bars_of(ticks)
    assert "error" not in daemon.log


def test_a_bad_file_is_reported_once_blocks_no_other_and_counts_when_mended(candled, folder):
    append(folder / "bad.csv", BAD)
    append(folder / "cut.csv.gz", gzip.compress(f"{T},C,1,1\n".encode())[:-6])
    os.mkfifo(folder / "pipe.csv")
    (folder / "loop").symlink_to(".")
    daemon = candled.serve("--watch", "in", "--watch-quiet-s", 1)
    daemon.wait_for_log("cut.csv.gz")
    for change in (os.utime, lambda _: daemon.reload(), lambda path: append(path, "1,2\n")):
        change(folder / "bad.csv")
        let_it_look(candled, folder)
    assert daemon.log.count("error: in/bad.csv") == daemon.log.count("error: in/cut.csv.gz") == 1
    (folder / "bad.csv").write_text(f"{T},A,1,1\n" * 10)
    wait_for(candled, 10)


def test_a_file_with_no_record_is_warned_of_only_once_it_has_rested(candled, folder):
    append(folder / "notes.txt", "time,price\n")
    daemon = candled.serve("--watch", "in")
    let_it_look(candled, folder)
    assert "notes.txt" not in daemon.log
    daemon.stop()
    daemon = candled.serve("--watch", "in", "--watch-quiet-s", 1)
    daemon.wait_for_log("warning: in/notes.txt: there are no records")


def test_a_bad_file_is_reported_however_many_came_before_it(candled, folder, disk):
    for number in range(130):
        append(folder / f"{number}.csv", f"{T + number},A,1,1\n")
    daemon = candled.serve("--watch", "in", env=disk.env)
    wait_for(candled, 130)
    append(folder / "bad.csv", BAD)
    let_it_look(candled, folder)
    assert "error: in/bad.csv" in daemon.log


def test_the_database_may_lie_in_the_folder_and_the_folder_may_be_made_anew(candled, folder):
    daemon = candled.serve(
        "--watch",
        "in",
    )
    shutil.rmtree(folder)
    daemon.wait_for_log("watch in: No such file")
    candled.write("in/a.csv", f"{T},A,1,1\n")
    wait_for(candled, 1)
    daemon.stop()
    daemon = candled.serve("--watch", "in", "--db", "in/bars")
    wait_until(lambda: candled.ticks("in/bars") == 1)
    daemon.stop()
    assert "error" not in daemon.log


def test_binary_records_are_taken_whole(candled, folder):
    data = (
        candled.folder / candled.generate("a.f64", "--style", "f64", "--ticks", 50)
    ).read_bytes()
    candled.run("ingest", "--db", "file.db", "--format", "f64", "a.f64")
    append(folder / "a.f64", data[:1000])
    candled.serve("--watch", "in", "--format", "f64")
    wait_for(candled, 20)
    append(folder / "a.f64", data[1000:])
    wait_for(candled, 50)
    assert candled.bars() == candled.bars(db="file.db")
