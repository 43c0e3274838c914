"""--dedup and `candled gaps`."""

import gzip
import itertools
import json
import threading
import time

import pytest
from harness import LONG, wait_until

DAY_MS = 86_400_000
MONDAY_MS = 1736121600_000
HEADER = "time,symbol,price,size,id\n"


def lines(ids, symbol="A", day=0, price=None):
    """One a second, by id."""
    return "".join(
        f"{MONDAY_MS + day * DAY_MS + n % 86400 * 1000},{symbol},{price or n % 97 + 1},1,{n}\n"
        for n in ids
    )


def take(candled, text, *options, status=0):
    name = f"{len(list(candled.folder.iterdir()))}.csv"
    return candled.ingest(HEADER + text, *options, name=name, status=status)


def gaps(candled, *options, symbol="A"):
    return [
        tuple(gap.values())
        for gap in json.loads(candled.run("gaps", symbol, "--output=json", *options).out)
    ]


def test_an_id_counts_once_within_a_file_across_files_and_in_any_order(candled):
    first = take(candled, lines([5, 4, 3, 4, 9, 9, 1]), "--dedup")
    second = take(candled, lines(range(1, 11)), "--dedup")
    third = take(candled, lines(range(2, 11)), "--dedup")
    assert [(r["accepted"], r["duplicate"]) for r in (first, second, third)] == [
        (5, 2),
        (5, 5),
        (0, 9),
    ]
    assert second["warnings"] == third["warnings"] == []
    assert candled.ticks() == 10
    assert candled.query("SELECT first_id, last_id FROM store_trade_ids") == [(1, 10)]


def test_the_same_id_counts_again_for_another_symbol_or_trading_day(candled):
    late = f"{MONDAY_MS + 23 * 3600_000},A,1,1,1\n"
    hours = ["--dedup", "--hours", "22:00-21:00"]
    assert take(candled, lines([1]) + lines([1], "B") + late, *hours)["accepted"] == 3
    assert take(candled, lines([1], day=1), "--dedup")["duplicate"] == 1


def test_equal_times_go_by_id_whatever_the_arrival_also_after_a_restart(candled):
    for ids in ([20, 40], [30], [50, 10]):
        take(candled, "".join(f"{MONDAY_MS},A,{n},1,{n}\n" for n in ids), "--dedup")
    assert set(candled.bars("open, close")) == {(10, 50)}


def test_equal_lines_with_no_id_are_never_duplicates(candled):
    assert candled.ingest("time,price,size\n" + f"{MONDAY_MS},5,1\n" * 3)["accepted"] == 3


def test_a_symbol_goes_on_being_deduplicated_without_the_option_and_others_do_not(candled):
    take(candled, lines([1, 2]), "--dedup")
    assert take(candled, lines([2, 3]))["duplicate"] == 1
    mixed = take(candled, lines([3, 4]) + lines([7, 7], "B"))
    assert (mixed["accepted"], mixed["duplicate"]) == (3, 1)


def test_input_without_ids_for_a_deduplicated_day_is_refused_with_the_way_out(candled):
    take(candled, lines([1]), "--dedup")
    plain = f"time,symbol,price,size\n{MONDAY_MS + 5},A,1,1\n"
    assert "--replace --force" in candled.ingest(plain, "--add", status=1)["said"]
    assert "accepted=0 rejected=1 " in candled.serve().send(plain)
    assert "is deduplicated" in candled.query("SELECT reason FROM rejects")[0][0]
    assert candled.ticks() == 1


def test_days_stored_without_ids_refuse_the_same_trades_until_they_are_replaced(candled):
    take(candled, lines([1, 2]))
    assert take(candled, lines([3], day=1), "--dedup")["accepted"] == 1
    said = take(candled, lines([2, 3]), "--dedup", status=1)["said"]
    assert "repeats the stored trades of A on 2025-01-06" in said and "--replace" in said
    candled.run("ingest", "--replace", "--dedup", candled.write("all.csv", HEADER + lines([1, 2])))
    assert take(candled, lines([2, 3], price=8), "--dedup")["duplicate"] == 1


def test_ids_that_are_not_integers_count_once_as_text(candled):
    ids = ["a1b2-c3", "A1B2-C3", "1.5", "-4", 4, "12e45", 2**63, 2**63 + 1, 2**64 + 4]
    text = "".join(f"{MONDAY_MS},A,1,1,{n}\n" for n in ids)
    assert take(candled, text * 2, "--dedup")["accepted"] == len(ids)
    assert take(candled, lines([5]) + text)["duplicate"] == len(ids)


@pytest.mark.parametrize("bad", ["1.2E+11", f"{2**53}.0"])
def test_ids_that_were_rounded_get_a_message_that_says_so(candled, bad):
    line = f"{MONDAY_MS},A,1,1,{bad}\n"
    assert "has been rounded" in take(candled, line, "--dedup", status=1)["said"]
    assert take(candled, lines([1, 2]) + line, "--dedup", status=3)["rejected"] == 1


def test_dedup_without_a_column_of_ids_is_refused(candled):
    said = candled.ingest(f"time,price,size\n{MONDAY_MS},1,1\n", "--dedup", status=1)["said"]
    assert "needs trade ids" in said


def test_huge_ids_and_those_of_a_data_frame_are_exact(candled):
    huge = [2**63 - 2, 2**63 - 3, 2**53 + 1, 2**53, 0]
    text = "".join(f"{MONDAY_MS},A,1,1,{n}\n" for n in [*huge, *huge, "7.0", 7])
    assert take(candled, text, "--dedup")["accepted"] == 6


def test_json_over_a_socket_is_deduplicated_against_files(candled):
    take(candled, lines([1, 2]), "--dedup")
    events = "".join(
        json.dumps({"time": MONDAY_MS, "symbol": "A", "price": 1, "size": 1, "id": str(n)}) + "\n"
        for n in (2, 3)
    )
    assert "accepted=1 rejected=0 duplicate=1" in candled.serve().send("#candled dedup\n" + events)


def test_sparse_ids_land_in_bounded_steps(candled, rng):
    ids = rng.sample(range(10**12), 20_000)
    small = ["--dedup", "--chunk-kib=32", "--commit-bars=3000"]
    assert take(candled, lines(ids[:12_000]), *small)["commits"] > 3
    again = take(candled, lines(rng.sample(ids, len(ids))), *small)
    assert (again["accepted"], again["duplicate"]) == (8000, 12_000)


def test_a_trade_is_not_lost_when_the_source_that_brought_it_first_fails(candled):
    text = HEADER + lines(range(1, 60_000))
    damaged = bytearray(gzip.compress(text.encode()))
    damaged[-6] ^= 1
    files = (
        candled.write("a.gz", bytes(damaged)),
        candled.write("b.gz", gzip.compress((HEADER + lines(range(2, 60_000))).encode())),
    )
    candled.run("ingest", "--dedup", "--threads=2", "--chunk-kib=32", *files, status=1)
    assert candled.ticks() >= 59_998
    assert gaps(candled) == []


def test_gaps_lists_missing_ids_with_their_days(candled):
    take(candled, lines([1, 2, 6, 7]) + lines([8, 9], day=1) + lines([20], day=3), "--dedup")
    holes = [("2025-01-06", "2025-01-06", 3, 5, 3), ("2025-01-07", "2025-01-09", 10, 19, 10)]
    assert gaps(candled) == holes
    assert gaps(candled, "--from", "2025-01-08") == holes[1:]
    assert (
        candled.run("gaps", "A", "--output=csv").out.splitlines()[1]
        == "2025-01-06,2025-01-06,3,5,3"
    )
    take(candled, lines(range(3, 6)) + lines(range(10, 20), day=2), "--dedup")
    assert "no gaps" in candled.run("gaps", "A").out


def test_gaps_takes_each_day_alone_where_ids_restart(candled):
    take(candled, lines([1, 2, 3, 4]) + lines([1, 4], day=1), "--dedup")
    assert gaps(candled) == [("2025-01-07", "2025-01-07", 2, 3, 2)]


def test_a_later_day_does_not_hide_a_gap_where_ids_restart(candled):
    take(candled, lines([1, 2, 3, 6]) + lines(range(2, 9), day=1), "--dedup")
    assert gaps(candled) == [("2025-01-06", "2025-01-06", 4, 5, 2)]


def test_a_replacement_leaves_no_gap_for_trades_on_closed_days(candled):
    text = lines([1, 2], day=4) + lines([3], day=5) + lines([4], day=7) + lines([5], day=12)
    candled.run(
        "ingest",
        "--dedup",
        "--replace",
        "--weekdays=mon-fri",
        candled.write("a.csv", HEADER + text),
    )
    take(candled, lines([6], day=14))
    assert gaps(candled) == []


def test_trades_outside_the_hours_leave_no_gap(candled):
    take(
        candled,
        lines(range(3590, 3610)) + lines([3610], day=1),
        "--dedup",
        "--hours",
        "00:00-01:00",
    )
    assert gaps(candled) == []


def test_gaps_without_ids_are_the_silences_inside_sessions(candled):
    minutes = {"03": [0, 1, 20, 21, 25, 29], "07": [10]}
    ticks = "".join(
        f"2025-01-{day}T10:{m:02}:30Z,1,1\n" for day, own in minutes.items() for m in own
    )
    candled.ingest(
        "time,price,size\n" + ticks, "--hours=10:00-10:30", "--weekdays=mon-fri", name="A.csv"
    )
    found = [(gap[2][8:16], gap[4]) for gap in gaps(candled)]
    assert found == [("03T10:02", 18 * 60), ("06T10:00", 1800), ("07T10:00", 600)]
    assert len(gaps(candled, "--longer-than=2m", "--to=2025-01-07")) == 6
    assert "some stored symbols are A" in candled.run("gaps", "B", status=1).err


def make_tape(rng, count):
    """Dense ids for each symbol, over three days, with many equal times."""
    last_ids = dict.fromkeys("ABC", 1000)
    tape = []
    for time_ms in sorted(MONDAY_MS + rng.randrange(3000) * 86_000 for _ in range(count)):
        symbol = rng.choice("AABC")
        last_ids[symbol] += 1
        price, size = rng.randrange(1, 9999) / 100, rng.randrange(999) / 8
        tape.append(f"{time_ms},{symbol},{price},{size},{last_ids[symbol]}\n")
    return tape


def cut(rng, tape, count):
    edges = [0, *sorted(rng.sample(range(1, len(tape)), count - 1)), len(tape)]
    for start, end in itertools.pairwise(edges):
        piece = tape[max(0, start - rng.randrange(9000)) : end + rng.randrange(9000)]
        yield rng.choice([piece, piece, piece[::-1], rng.sample(piece, len(piece))])


@pytest.mark.parametrize("turn", range(20 if LONG else 2))
def test_overlapping_files_and_streams_with_kills_give_the_tape_s_own_bars(candled, rng, turn):
    tape = make_tape(rng, 40_000)
    candled.run("ingest", "--db=whole.db", candled.write("tape.csv", HEADER + "".join(tape)))
    address = f"unix:{candled.folder}/s"
    commands = []
    for n, piece in enumerate(cut(rng, tape, 8)):
        text = (HEADER + "".join(piece)).encode()
        name = candled.write(f"{n}.csv", gzip.compress(text, 1) if n % 4 == turn % 2 * 2 else text)
        commands.append(
            ["send", "--to", address, f"--stream=s{n}", name] if n % 2 else ["ingest", name]
        )
    rng.shuffle(commands)
    options = ["--chunk-kib=32", f"--commit-bars={rng.choice([500, 100_000])}"]
    failures = []

    def deliver(command):
        for _ in range(50):
            done = candled.run(*command, "--dedup", status=None)
            if done.returncode == 0:
                return
            if "went away" not in done.err:
                break
        failures.append(done.err)

    daemon = candled.serve(*options, listen=address)
    threads = [threading.Thread(target=deliver, args=[command]) for command in commands]
    for thread in threads:
        thread.start()
    wait_until(lambda: candled.ticks() > 0)
    for _ in range(3):
        time.sleep(rng.random() / 20)
        daemon.kill()
        daemon = candled.serve(*options, listen=address)
    for thread in threads:
        thread.join()
    assert failures == []
    assert candled.bars() == candled.bars(db="whole.db")
    assert [gaps(candled, symbol=symbol) for symbol in "ABC"] == [[], [], []]
