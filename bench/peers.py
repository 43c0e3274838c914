"""The peers, each in its fastest fair form: peers.py PEER SHAPE INPUT OUTPUT.

A peer runs in a process of its own, and prints the seconds that its work took, which leaves out
the interpreter's start and the imports. An OUTPUT ending in .db gets 1m, 1h and 1d bars in SQLite,
within the time. Otherwise the work is daily bars in memory, written out afterwards to be checked.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

COLUMNS = ["symbol", "start_s", "open", "high", "low", "close", "volume", "notional", "count"]
MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400

# Makes bars of a length in seconds, and of each coarser length from those, as Arrow tables.
Maker = Callable[[str, str, list[int]], list[Any]]


def polars_maker() -> Maker:
    import polars as pl

    def ticks(shape: str, path: str) -> pl.LazyFrame:
        stamp = pl.String() if shape == "iso" else pl.Int64()
        if shape == "ohlc":
            prices = dict.fromkeys(["open", "high", "low", "close", "volume"], pl.Float64())
            return pl.scan_csv(path, schema={"time": stamp, **prices})
        schema = {"time": stamp, "symbol": pl.String(), "price": pl.Float64(), "size": pl.Float64()}
        scan = pl.scan_ndjson if shape == "json" else pl.scan_csv
        when = pl.col("time")
        if shape == "iso":
            when = when.str.to_datetime("%Y-%m-%dT%H:%M:%S%.6fZ", time_unit="us", cache=False)
        return scan(path, schema=schema).with_columns(when.cast(pl.Int64))

    def make(shape: str, path: str, lengths: list[int]) -> list[Any]:
        records = shape == "ohlc"
        first, high, low, last = (pl.col(name if records else "price") for name in COLUMNS[2:6])
        size = pl.col("volume" if records else "size")
        price = (high + low + last) / 3 if records else last
        per_second = 1000 if records else 1000000
        start = (pl.col("time") // (lengths[0] * per_second) * lengths[0]).alias("start_s")
        # On input in order of time it may take the first and last rows, which is faster.
        shuffled = shape == "shuffled"
        finest = (
            ticks(shape, path)
            .group_by(*([] if records else ["symbol"]), start)
            .agg(
                open=first.min_by("time") if shuffled else first.first(),
                high=high.max(),
                low=low.min(),
                close=last.max_by("time") if shuffled else last.last(),
                volume=size.sum(),
                notional=(price * size).sum(),
                count=pl.len().cast(pl.Int64),
            )
            .collect(engine="streaming")
        )
        frames = [finest.with_columns(symbol=pl.lit("X")) if records else finest]
        for length in lengths[1:]:
            frames.append(
                frames[-1]
                .group_by("symbol", (pl.col("start_s") // length * length).alias("start"))
                .agg(
                    pl.col("open").min_by("start_s"),
                    pl.col("high").max(),
                    pl.col("low").min(),
                    pl.col("close").max_by("start_s"),
                    pl.col("volume", "notional", "count").sum(),
                )
                .rename({"start": "start_s"})
            )
        return [
            frame.select(COLUMNS).to_arrow(compat_level=pl.CompatLevel.oldest()) for frame in frames
        ]

    return make


def bars_sql(source: str, shape: str, seconds: str, arg: str) -> str:
    """`arg` spells the engine's arg_min and arg_max, with {} for Min or Max."""
    records = shape == "ohlc"
    first, high, low, last = ("o", "h", "l", "c") if records else ("price",) * 4
    price = "(h + l + c) / 3" if records else "price"
    symbol = "'X'" if records else "symbol"
    return (
        f"SELECT {symbol} AS symbol, {seconds} AS start_s, "
        f"{arg.format('Min')}({first}, time) AS open, max({high}) AS high, min({low}) AS low, "
        f"{arg.format('Max')}({last}, time) AS close, sum(size) AS volume, "
        f"sum({price} * size) AS notional, CAST(count(*) AS BIGINT) AS count "
        f"FROM {source} GROUP BY {'start_s' if records else 'symbol, start_s'}"
    )


def coarser_sql(source: str, length: int, arg: str) -> str:
    return (
        f"SELECT symbol, s - s % {length} AS start_s, {arg.format('Min')}(o, s) AS open, "
        f"max(h) AS high, min(l) AS low, {arg.format('Max')}(c, s) AS close, sum(v) AS volume, "
        "sum(n) AS notional, CAST(sum(k) AS BIGINT) AS count FROM (SELECT symbol, start_s AS s, "
        "open AS o, high AS h, low AS l, close AS c, volume AS v, notional AS n, count AS k "
        f"FROM {source}) GROUP BY symbol, start_s"
    )


def input_columns(shape: str, stamp: str) -> dict[str, str]:
    names = ["o", "h", "l", "c", "size"] if shape == "ohlc" else ["symbol", "price", "size"]
    types = {name: "VARCHAR" if name == "symbol" else "DOUBLE" for name in names}
    return {"time": stamp if shape == "iso" else "BIGINT", **types}


def duckdb_maker() -> Maker:
    import duckdb

    connection = duckdb.connect(config={"preserve_insertion_order": False})

    def make(shape: str, path: str, lengths: list[int]) -> list[Any]:
        columns = input_columns(shape, "TIMESTAMP")
        source = (
            f"read_json('{path}', format = 'newline_delimited', columns = {columns})"
            if shape == "json"
            else f"read_csv('{path}', header = true, auto_detect = false, columns = {columns})"
        )
        ticks = "epoch_us(time)" if shape == "iso" else "time"
        seconds = f"{ticks} // {lengths[0] * (1000 if shape == 'ohlc' else 1000000)} * {lengths[0]}"
        tables = [connection.sql(bars_sql(source, shape, seconds, "arg_{}")).to_arrow_table()]
        for length in lengths[1:]:
            connection.register("finer", tables[-1])
            tables.append(connection.sql(coarser_sql("finer", length, "arg_{}")).to_arrow_table())
        return tables

    return make


def chdb_maker() -> Maker:
    from chdb import session

    connection: Any = session.Session()
    connection.query("SET date_time_input_format = 'best_effort'")

    def make(shape: str, path: str, lengths: list[int]) -> list[Any]:
        columns = input_columns(shape, "DateTime64(6, \\'UTC\\')")
        schema = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        source = (
            f"file('{path}', {'JSONEachRow' if shape == 'json' else 'CSVWithNames'}, '{schema}')"
        )
        ticks = "toUnixTimestamp64Micro(time)" if shape == "iso" else "time"
        seconds = (
            f"intDiv({ticks}, {lengths[0] * (1000 if shape == 'ohlc' else 1000000)}) * {lengths[0]}"
        )
        connection.query("SET input_format_with_names_use_header = 0")
        select = bars_sql(source, shape, seconds, "arg{}")
        if len(lengths) == 1:
            return [connection.query(select, "ArrowTable")]
        connection.query(f"CREATE TEMPORARY TABLE finest ENGINE = Memory AS {select}")
        selects = [
            "SELECT * FROM finest",
            *(coarser_sql("finest", n, "arg{}") for n in lengths[1:]),
        ]
        return [connection.query(select, "ArrowTable") for select in selects]

    return make


def write_sqlite(connect: Callable[..., Any], tables: list[Any], path: str) -> None:
    """Through ADBC, the fastest way from Arrow, into tables with no key or index, and no log."""
    with connect(path) as connection, connection.cursor() as cursor:
        for name, table in zip(["1m", "1h", "1d"], tables, strict=True):
            cursor.adbc_ingest(name, table, mode="create")
        connection.commit()


def main() -> None:
    import pyarrow  # noqa: F401  (so that no peer pays for importing it)
    from adbc_driver_sqlite.dbapi import connect

    peer, shape, source, output = sys.argv[1:]
    make = {"Polars": polars_maker, "DuckDB": duckdb_maker, "chDB": chdb_maker}[peer]()
    to_sqlite = output.endswith(".db")
    started = time.perf_counter()
    tables = make(shape, source, [MINUTE_S, HOUR_S, DAY_S] if to_sqlite else [DAY_S])
    if to_sqlite:
        write_sqlite(connect, tables, output)
    print(time.perf_counter() - started)
    if not to_sqlite:
        rows = [[row[name] for name in COLUMNS] for row in tables[0].to_pylist()]
        Path(output).write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
