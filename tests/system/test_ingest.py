"""Files become the bars that the contract describes, and bad lines cost nothing else."""

import struct
import time

import pytest
import reference

T = 1736173800  # 2025-01-06T14:30:00Z


def test_a_bar_has_every_column_of_the_view(candled):
    candled.ingest(f"time,price,size\n{T + 2},12,0.2\n{T + 1},10,0.1\n{T + 3},11,0.3\n")
    [bar] = candled.bars("*", "1m")
    assert bar[:6] == ("X", "1m", "2025-01-06", "2025-01-06T14:30:00Z", T, T + 60)
    assert bar[6:12] == (10, 12, 10, 11, 11, 0.6)
    assert bar[12:14] == pytest.approx((6.7, 6.7 / 0.6))
    assert bar[14:] == (0, 0, 3, (T + 1) * 10**9, (T + 3) * 10**9)


@pytest.mark.parametrize(
    "options",
    ["", "--threads 1", "--threads 5 --chunk-kib 32", "--chunk-kib 64 --commit-bars 50"],
)
def test_threads_chunks_and_steps_change_no_bar(candled, rng, options):
    ticks = reference.random_ticks(rng, 20000)
    report = candled.ingest(reference.HEADER + reference.as_csv(ticks), *options.split())
    assert (report["accepted"], report["fallbacks"]) == (20000, 0)
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


def test_late_ticks_in_later_files_merge_into_stored_bars(candled, rng):
    ticks = reference.random_ticks(rng, 6000)
    for at in range(0, 6000, 2000):
        candled.ingest(reference.HEADER + reference.as_csv(ticks[at : at + 2000]))
    assert candled.bars(reference.COLUMNS) == reference.bars_of(ticks)


@pytest.mark.parametrize(
    ("line", "options", "bar"),
    [
        (f"{T},5.5,2", [], ("X", 5.5, 5.5, 2)),
        (f"{T},ETH,5.5,2", [], ("ETH", 5.5, 5.5, 2)),
        (f"{T},5,7,4,6,9", [], ("X", 5, 6, 9)),
        (f"a,5.5,2,{T}", ["--columns=-,price,size,time", "--symbol", "S"], ("S", 5.5, 5.5, 2)),
    ],
)
def test_files_without_a_header_are_read_by_their_layout(candled, line, options, bar):
    candled.ingest(line + "\n", *options)
    assert candled.bars("symbol, open, close, volume", "1d") == [bar]


def test_f64_records_are_read_and_a_cut_one_is_rejected(candled):
    data = struct.pack("<12d", T + 0.5, 5, 7, 4, 6, 0.1, T + 1, 6, 8, 5, 7, 0.2)
    report = candled.ingest(data + data[:20], "--format", "f64", status=3)
    assert (report["accepted"], report["rejected"]) == (2, 1)
    assert candled.bars("open, high, low, close, volume, first_ns", "1d") == [
        (5, 8, 4, 7, 0.3, T * 10**9 + 500_000_000)
    ]


def test_times_before_1970_fall_in_their_own_day(candled):
    candled.ingest("time,price\n-1,1\n0,2\n", "--time-unit", "s")
    assert candled.bars("day, close", "1d") == [("1969-12-31", 1), ("1970-01-01", 2)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"{T},A,ten,1", "not a number"),
        (f"{T},A,inf,1", "not a number"),
        (f"{T},A,1,-1", "negative"),
        (f"{T},A,1", "3 fields"),
        ("yesterday,A,1,1", "time"),
        (f"{int(time.time()) + 3 * 86400},A,1,1", "ahead of the clock"),
        (f"{T},{'S' * 65},1,1", "64 bytes"),
        (f"{T},A,1,1{' ' * 270000}", "256 KiB"),
    ],
    ids=lambda value: value[-16:].strip(),
)
def test_a_bad_line_is_kept_with_its_reason_and_the_rest_goes_on(candled, line, reason):
    good = f"{T},A,1,1\n"
    report = candled.ingest(reference.HEADER + good * 2 + line + "\n" + good, status=3)
    assert (report["accepted"], report["rejected"], candled.ticks()) == (3, 1, 3)
    assert "X.csv: line 4: " in report["said"]
    [(source, number, why, text)] = candled.query("SELECT source, line, reason, text FROM rejects")
    assert (source, number) == ("X.csv", 4)
    assert reason in why
    assert text[:20] == line[:20]


def test_line_numbers_hold_across_chunks(candled):
    lines = [f"{T},A,{'bad' if i % 4001 == 4000 else 1},1\n" for i in range(13000)]
    candled.ingest(reference.HEADER + "".join(lines), "--chunk-kib", "32", status=3)
    assert candled.query("SELECT line FROM rejects") == [(4002,), (8003,), (12004,)]


def test_a_file_that_mostly_fails_is_refused_with_nothing_written(candled):
    lines = [f"{T},A,{'x' if i % 3 else 1},1\n" for i in range(90)]
    report = candled.ingest(reference.HEADER + "".join(lines), status=1)
    assert "not a number" in report["said"]
    assert candled.bars() == candled.query("SELECT * FROM sources") == []


def test_a_volume_past_the_limit_is_an_error_and_never_wraps(candled):
    report = candled.ingest("time,price,size\n" + f"{T},1,{2**62}\n" * 2, status=1)
    assert "2^63" in report["said"]
    assert candled.bars() == []


def test_a_symbol_is_data(candled):
    name = "x'); DROP TABLE store_history; --"
    candled.ingest(f"time,symbol,price\n{T},{name},1\n")
    assert candled.bars("symbol", "1d") == [(name,)]


def test_every_interval_from_a_second_to_a_day_holds_all_ticks(candled):
    candled.generate("a.csv", "--ticks", 5000, "--days", 2)
    candled.run("ingest", "--intervals", "1s,7s,5m,4h,1d", "a.csv")
    totals = candled.query("SELECT interval, sum(count), max(end_s - start_s) FROM bars GROUP BY 1")
    lengths = [("1d", 86400), ("1s", 1), ("4h", 14400), ("5m", 300), ("7s", 7)]
    assert totals == [(name, 5000, length) for name, length in lengths]


@pytest.mark.parametrize("twin", ["eurusd", "EURUSD.", "\uff25URUSD"])
def test_symbols_that_only_look_alike_are_kept_apart_with_a_warning(candled, twin):
    lines = "".join(f"1736121600,{symbol},1,1\n" for symbol in ("X", "EURUSD", twin))
    report = candled.ingest("time,symbol,price,size\n" + lines)
    assert report["warnings"] == [
        f"'EURUSD' and '{twin}' look alike, but are stored as two symbols"
    ]
