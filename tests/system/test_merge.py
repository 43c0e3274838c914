"""`candled merge`: the bars of one database from many, or a refusal that says why not."""

import contextlib
import resource
import sqlite3

import pytest
from harness import wait_until

T = 1736121600
DAY = 86400


def ticks(*rows):
    return "".join(f"{T + second},{symbol},{price},1\n" for second, symbol, price in rows)


def shard(candled, name, content, *args):
    candled.ingest(content, f"--db={name}.db", *args, name=f"{name}.csv")
    return f"{name}.db"


def edit(candled, db, script):
    with contextlib.closing(sqlite3.connect(candled.folder / db)) as connection:
        connection.executescript(script)


def refusal(candled, *shards, **options):
    said = candled.run("merge", "--db=out.db", *shards, status=1, **options).err
    assert list(candled.folder.glob("out.db*")) == []
    return said


@pytest.mark.parametrize("split", ["symbol", "time", "chance"])
def test_shards_give_the_bars_of_one_import_in_their_order(candled, rng, split):
    rows = [(rng.randrange(900) * 433, rng.choice("ABCDE"), i + 1) for i in range(6000)]
    where = {
        "symbol": lambda row: ord(row[1]) % 3,
        "time": lambda row: row[0] // 130000,
        "chance": lambda _: rng.randrange(3),
    }[split]
    parts = [[], [], []]
    for row in rows:
        parts[where(row)].append(row)
    market = ["--intervals=1m,1h,1w", "--zone=America/Chicago", "--hours=17:00-16:00"]
    shards = [shard(candled, i, ticks(*part), *market) for i, part in enumerate(parts)]
    shard(candled, "whole", "".join(ticks(*part) for part in parts), *market)
    done = candled.run("merge", *shards)
    assert candled.bars() == candled.bars(db="whole.db")
    assert ("both are counted" in done.err) == (split == "chance")


def test_ties_go_by_argument_order(candled):
    a, b = shard(candled, "a", ticks((0, "A", 1))), shard(candled, "b", ticks((0, "A", 2)))
    candled.run("merge", "--db=ab.db", a, b)
    candled.run("merge", "--db=ba.db", b, a)
    assert candled.bars("open, close", "1d", "ab.db") == [(1, 2)]
    assert candled.bars("open, close", "1d", "ba.db") == [(2, 1)]


def test_the_result_knows_the_files_and_streams_of_its_shards(candled):
    first = ticks((0, "A", 1), (1, "A", 2))
    daemon = candled.serve("--db=live.db")
    daemon.send("#candled stream=s\n" + ticks((5, "A", 3)) + "bad\n")
    records = f"time,open,high,low,close,volume\n{T},1,1,1,1,1\n"
    shards = [shard(candled, "a", first), "live.db", shard(candled, "r", records, "--span=1m")]
    candled.run("merge", *shards)
    assert candled.ticks() == 4
    assert candled.query("SELECT source, text FROM rejects") == [("s", "bad")]
    candled.ingest(first + ticks((2, "A", 3)))
    assert candled.ticks() == 5
    again = candled.ingest(records.replace(",1\n", ",2\n"), "--span=1m", name="r.csv", status=1)
    assert "gave already" in again["said"]
    assert candled.serve().send("#candled stream=s\n").startswith("ready 2 ")


def test_an_existing_database_is_left_alone(candled):
    a, b = shard(candled, "a", ticks((0, "A", 1))), shard(candled, "b", ticks((0, "B", 1)))
    assert "exists already" in candled.run("merge", "--db", a, b, status=1).err
    assert candled.bars("symbol", "1d", a) == [("A",)]


LONG_FILE = ticks(*((i, "A", i + 1) for i in range(5000)))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (LONG_FILE, [], "they share a file"),
        (LONG_FILE, ["--prefix=x:"], "they share a file"),
        (LONG_FILE[: LONG_FILE.index("\n", 40000) + 1], [], "they share a file"),
        (LONG_FILE + ticks((6000, "A", 1)), [], "they share a file"),
        (ticks((DAY, "A", 1)), ["--zone=Asia/Tokyo"], "they have different markets for A"),
        (ticks((DAY, "A", 1)), ["--intervals=1m,1d"], "b.db has no 1h bars"),
        (ticks((DAY, "A", 1)), ["--intervals=1m,5m,1h,1d"], "a.db has no 5m bars"),
    ],
    ids=["same", "other options", "prefix", "grown", "market", "fewer", "more"],
)
def test_shards_that_clash_are_refused_by_name(candled, content, options, cause):
    innocent = shard(candled, "z", ticks((0, "Z", 1)), "--zone=Asia/Tokyo", "--intervals=1h")
    shards = [innocent, shard(candled, "a", LONG_FILE), shard(candled, "b", content, *options)]
    said = refusal(candled, *shards)
    assert "a.db and b.db: " in said
    assert cause in said


def test_shards_that_share_a_stream_are_refused(candled):
    for db in ("a.db", "b.db"):
        candled.serve("--db", db).send("#candled stream=s\n" + ticks((0, "A", 1)))
    assert "records of the stream s" in refusal(candled, "a.db", "b.db")


@pytest.mark.parametrize(
    ("other", "shared"),
    [
        ("1, 't.*.A', 9, 20", True),
        ("1, 't.>', 1, 1", True),
        ("1, 't.1.>', 1, 9", False),
        ("1, 't.0.>', 10, 20", False),
        ("2, 't.0.>', 1, 9", False),
    ],
)
def test_jetstream_shards_clash_where_subjects_and_sequences_meet(candled, other, shared):
    for name, share in {"a": "1, 't.0.>', 1, 9", "b": other}.items():
        db = shard(candled, name, ticks((0, name, 1)))
        edit(candled, db, f"INSERT INTO store_sequences VALUES (1, 'T', {share}, 0, 0, 0, 0)")
    done = candled.run("merge", "a.db", "b.db", status=int(shared))
    assert ("a.db and b.db: they share records" in done.err) == shared


def with_ids(candled, name, price, *ranges, second=0):
    ids = [number for first, last in ranges for number in range(first, last + 1)]
    rows = "".join(f"{T + second},A,{price},1,{number}\n" for number in ids)
    return shard(candled, name, "time,symbol,price,size,id\n" + rows, "--dedup")


def test_trade_ids_settle_ties_and_their_ranges_join(candled):
    late = with_ids(candled, "a", 1, (4, 5), (9, 9), (20, 21))
    early = with_ids(candled, "b", 2, (0, 3), (6, 8), (10, 11))
    candled.run("merge", late, early)
    assert candled.bars("open, close", "1d") == [(2, 1)]
    assert candled.query("SELECT first_id, last_id FROM store_trade_ids") == [(0, 11), (20, 21)]
    report = candled.ingest(f"time,symbol,price,size,id\n{T},A,1,1,7\n{T},A,1,1,12\n")
    assert (report["accepted"], report["duplicate"]) == (1, 1)
    said = refusal(candled, late, early, with_ids(candled, "c", 3, (11, 12)))
    assert "b.db and c.db: they share the trade id 11 of A" in said


@pytest.mark.parametrize("order", [1, -1], ids=["ids last", "ids first"])
def test_days_without_ids_join_days_with_ids_unless_they_hold_the_same_trades(candled, order):
    kept = with_ids(candled, "a", 1, (4, 5))
    same = shard(candled, "b", ticks((0, "A", 1), (0, "A", 1)))
    assert "repeats trades of A on 2025-01-06" in refusal(candled, *[same, kept][::order])
    plain = shard(candled, "c", ticks((-DAY, "A", 1), (600, "A", 1)))
    candled.run("merge", *[plain, kept][::order])
    report = candled.ingest(f"time,symbol,price,size,id\n{T},A,1,1,5\n{T + 1},A,1,1,6\n")
    assert (report["accepted"], report["duplicate"]) == (1, 1)
    assert candled.bars("count", "1d") == [(1,), (4,)]


def test_shards_that_repeat_bars_are_refused_unless_added(candled):
    rows = [(20 * i, "A", i + 1) for i in range(30)]
    shards = shard(candled, "a", ticks(*rows[:18])), shard(candled, "b", ticks(*rows[9:]))
    said = refusal(candled, *shards)
    assert "repeats trades of A on 2025-01-06" in said and "--add" in said
    candled.run("merge", "--add", *shards)
    assert candled.ticks() == 39


def test_shards_share_an_id_only_within_one_venue(candled):
    def of_venue(name, venue, second):
        text = f"time,symbol,price,size,id,exchange\n{T + second},A,1,1,x7,{venue}\n"
        return shard(candled, name, text, "--dedup")

    a, b, c = of_venue("a", "N", 0), of_venue("b", "Q", 1), of_venue("c", "Q", 2)
    assert "b.db and c.db: they share a trade id of A" in refusal(candled, a, b, c)
    candled.run("merge", a, b)
    assert candled.ticks() == 2


def test_shards_with_two_kinds_of_id_on_a_day_are_refused(candled):
    header = "time,symbol,price,size,id\n"
    shards = [
        shard(candled, kind, f"{header}{T + n},A,1,1,{n}\n", "--dedup", f"--id-kind={kind}")
        for n, kind in enumerate(["trade", "aggTrade"])
    ]
    assert "different kinds of trade id for A" in refusal(candled, *shards)


def test_a_plain_name_belongs_to_one_exchange_in_all_shards_and_in_the_result(candled):
    def on(venue, second):
        return f"time,symbol,price,size,exchange\n{T + second},A,1,1,{venue}\n"

    shards = [shard(candled, v, on(v, n), "--venues=apart") for n, v in enumerate("NQ")]
    assert "--prefix '{venue}:'" in refusal(candled, *shards)
    candled.run("merge", shards[0], shard(candled, "z", ticks((0, "Z", 1))))
    candled.ingest(on("Q", 5), "--venues=apart")
    assert candled.bars("symbol", "1d") == [("A",), ("Q:A",), ("Z",)]


def test_no_bar_is_kept_that_lacks_the_ticks_of_a_shard(candled):
    whole = shard(candled, "a", ticks((-DAY, "A", 1), (1, "A", 1), (600, "A", 1)))
    late = shard(candled, "b", ticks((0, "A", 2)), "--intervals=1h,1d")
    shard(candled, "b", ticks((300, "A", 2), (601, "A", 2)), "--intervals=1m")
    assert "1m bars are left out" in candled.run("merge", whole, late).err
    assert candled.bars(f"start_s - {T}, count", "1m") == [(-DAY, 1), (600, 2)]
    assert candled.bars("count", "1d") == [(1,), (5,)]


def test_bars_that_expired_in_one_shard_are_left_out(candled):
    whole = shard(candled, "a", ticks((1, "A", 1)))
    aged = shard(candled, "b", ticks((0, "A", 2)))
    daemon = candled.serve("--db", aged, "--retain=1m:1d")
    wait_until(lambda: not candled.bars(interval="1m", db=aged))
    daemon.stop()
    candled.run("merge", whole, aged)
    assert candled.bars("interval, count") == [("1d", 2), ("1h", 2)]
    assert candled.query("SELECT * FROM store_retention") == []


def test_what_is_no_shard_is_refused(candled):
    a = shard(candled, "a", ticks((0, "A", 1)))
    (candled.folder / "link.db").symlink_to(a)
    assert "a.db and link.db are the same shard" in refusal(candled, a, "link.db")
    assert "gone.db: No such file" in refusal(candled, a, "gone.db")
    assert "a.csv: file is not a database" in refusal(candled, a, "a.csv")


def test_a_full_disk_leaves_nothing(candled):
    candled.run("ingest", "--db=a.db", candled.generate("a.csv"))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert "merge into out.db" in refusal(candled, "a.db", preexec_fn=limit)


def test_a_killed_merge_leaves_no_database(candled):
    candled.run("ingest", "--db=a.db", candled.generate("a.csv"))
    shard(candled, "b", ticks((0, "B", 1)))
    with contextlib.closing(sqlite3.connect(candled.folder / "b.db")) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        merge = candled.start("merge", "a.db", "b.db")
        wait_until(lambda: merge.poll() is not None or list(candled.folder.glob("candled.db*")))
        merge.kill()
        merge.wait()
    assert not (candled.folder / "candled.db").exists()
    candled.run("merge", "a.db", "b.db")
    assert candled.ticks() == 100001
