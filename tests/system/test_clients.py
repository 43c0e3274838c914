"""`send`, `generate`, and `ingest` beside a running daemon."""

import subprocess

import pytest
from harness import wait_until


@pytest.fixture
def tape(candled):
    """Its bars are in file.db."""
    candled.generate("a.csv", "--ticks", 20000)
    candled.run("ingest", "--db", "file.db", "a.csv")
    return (candled.folder / "a.csv").read_text().splitlines(keepends=True)


def test_send_resumes_a_file_that_grew_and_sends_nothing_twice(candled, tape):
    send = ["send", "--to", candled.serve().address, "--stream", "s"]
    candled.run(*send, candled.write("start.csv", "".join(tape[:5001])))
    assert "accepted=15000 " in candled.run(*send, "a.csv").out
    assert "accepted=0 " in candled.run(*send, "a.csv").out
    assert candled.bars() == candled.bars(db="file.db")


def test_send_stops_at_another_file_under_an_old_name(candled, tape):
    send = ["send", "--to", candled.serve().address, "--stream", "s"]
    candled.run(*send, candled.write("end.csv", "".join(tape[:1] + tape[-100:])))
    assert "another --stream name" in candled.run(*send, "a.csv", status=1).err
    assert candled.ticks() == 100


def test_send_reports_rejected_lines(candled):
    lines = "time,symbol,price\n" + "1736173800,A,1\n" * 2 + "1736173800,A,x\n"
    done = candled.run("send", "--to", candled.serve().address, "-", stdin=lines, status=3)
    assert "accepted=2 rejected=1 " in done.out


def test_send_gives_up_on_a_daemon_that_is_not_there(candled, tape):
    done = candled.run("send", "--to", "unix:none.sock", "--retry-s", 0, "a.csv", status=1)
    assert "none.sock" in done.err


def test_ingest_goes_through_a_running_daemon(candled, tape):
    daemon = candled.serve()
    assert "accepted=20000 " in candled.run("ingest", "a.csv").out
    assert "already imported" in candled.run("ingest", "a.csv").out
    assert candled.bars() == candled.bars(db="file.db")
    piped = "".join(tape[:3])
    assert "repeats the stored" in candled.run("ingest", "-", stdin=piped, status=1).err
    assert "accepted=2 " in candled.run("ingest", "--add", "-", stdin=piped).out
    daemon.stop()


def test_imports_at_once_take_turns_and_count_once(candled, tape):
    running = [candled.start("ingest", "a.csv") for _ in range(4)]
    assert [process.wait() for process in running] == [0] * 4
    assert candled.bars() == candled.bars(db="file.db")


def test_a_pipe_that_pauses_has_its_ticks_committed(candled, tape):
    candled.serve()
    process = candled.start("ingest", "-", stdin=subprocess.PIPE)
    process.stdin.write("".join(tape[:11]).encode())
    process.stdin.flush()
    wait_until(lambda: candled.ticks() == 10)
    process.stdin.close()
    assert process.wait() == 0


def test_generate_gives_the_same_ticks_for_the_same_seed(candled):
    first, again, other = (candled.run("generate", "--seed", seed).out for seed in (5, 5, 6))
    assert first == again != other


@pytest.mark.parametrize("style", ["iso", "exchange", "json", "line"])
def test_every_style_of_one_tape_gives_the_same_bars(candled, tape, style):
    candled.run("ingest", candled.generate("b", "--ticks", 20000, "--style", style))
    columns = "symbol, interval, start_s, open, high, low, close, volume, count, last_ns"
    assert candled.bars(columns) == candled.bars(columns, db="file.db")


def test_generate_feeds_a_daemon_at_a_rate(candled):
    address = candled.serve().address
    done = candled.run("generate", "--rate", 5000, "--ticks", 500, "--to", address)
    assert done.out.startswith("done accepted=500 ")
    assert candled.ticks() == 500
