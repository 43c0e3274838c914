-- The views at the end are the public interface. Tables whose names begin with store_ are private.

CREATE TABLE store_markets (
    id INTEGER PRIMARY KEY,
    zone TEXT NOT NULL,
    hours TEXT NOT NULL,
    weekdays TEXT NOT NULL,
    holidays TEXT NOT NULL,
    closing_print INTEGER NOT NULL
) STRICT;

CREATE TABLE store_symbols (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    market INTEGER NOT NULL REFERENCES store_markets,
    dedup INTEGER NOT NULL DEFAULT 0 -- Whether every new tick must bring an id.
) STRICT;

CREATE TABLE store_series (
    id INTEGER PRIMARY KEY,
    symbol TEXT NOT NULL REFERENCES store_symbols (name),
    interval TEXT NOT NULL,
    intraday INTEGER NOT NULL,
    complete INTEGER NOT NULL, -- 0 if the symbol has ticks from before this series began, or bars expired.
    expired_s INTEGER, -- Bars that end by then may have been dropped for their age.
    UNIQUE (symbol, interval)
) STRICT;

CREATE TABLE store_retention (
    interval TEXT PRIMARY KEY,
    keep_s INTEGER NOT NULL
) STRICT;

-- A bar is in store_history or in store_live, never in both.
CREATE TABLE store_history (
    series INTEGER NOT NULL,
    start_s INTEGER NOT NULL,
    length_s INTEGER NOT NULL,
    day INTEGER NOT NULL, -- The trading date, in days from 1970-01-01.
    open REAL NOT NULL,
    high REAL NOT NULL,
    low REAL NOT NULL,
    close REAL NOT NULL,
    notional REAL NOT NULL,
    count INTEGER NOT NULL,
    first_offset_ns INTEGER NOT NULL, -- From the start.
    last_offset_ns INTEGER NOT NULL,
    units INTEGER NOT NULL,
    billionths INTEGER NOT NULL,
    buy_units INTEGER NOT NULL DEFAULT 0,
    buy_billionths INTEGER NOT NULL DEFAULT 0,
    sell_units INTEGER NOT NULL DEFAULT 0,
    sell_billionths INTEGER NOT NULL DEFAULT 0,
    first_id INTEGER, -- Of the trades that gave open and close, if the symbol is deduplicated.
    last_id INTEGER,
    date TEXT, -- The day as text, only in bars of a day or more, so that they can be found by it.
    PRIMARY KEY (series, start_s)
) STRICT, WITHOUT ROWID;

-- Unless it is UNIQUE, the planner prefers to scan each series by the primary key.
CREATE UNIQUE INDEX store_history_by_date ON store_history (series, date) WHERE date IS NOT NULL;

-- The newest bars of live feeds, in order of creation. The bars that a commit changes then share
-- pages, where in store_history each would dirty a page of its own.
CREATE TABLE store_live (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL,
    start_s INTEGER NOT NULL,
    length_s INTEGER NOT NULL,
    day INTEGER NOT NULL,
    date TEXT,
    open REAL NOT NULL,
    high REAL NOT NULL,
    low REAL NOT NULL,
    close REAL NOT NULL,
    notional REAL NOT NULL,
    count INTEGER NOT NULL,
    first_offset_ns INTEGER NOT NULL,
    last_offset_ns INTEGER NOT NULL,
    units INTEGER NOT NULL,
    billionths INTEGER NOT NULL,
    buy_units INTEGER NOT NULL,
    buy_billionths INTEGER NOT NULL,
    sell_units INTEGER NOT NULL,
    sell_billionths INTEGER NOT NULL,
    first_id INTEGER,
    last_id INTEGER,
    UNIQUE (series, start_s)
) STRICT;

CREATE TABLE store_sources (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('file', 'stream', 'jetstream')),
    name TEXT NOT NULL,
    key INTEGER NOT NULL, -- Hash of a file's first record, or of a stream's name.
    options TEXT NOT NULL,
    layout TEXT NOT NULL,
    span_s INTEGER, -- The length of its OHLC records, 0 if unknown; NULL for trades and quotes.
    finished INTEGER NOT NULL DEFAULT 0,
    position_bytes INTEGER NOT NULL DEFAULT 0,
    lines INTEGER NOT NULL DEFAULT 0,
    record_hash INTEGER NOT NULL DEFAULT 0,
    accepted INTEGER NOT NULL DEFAULT 0,
    rejected INTEGER NOT NULL DEFAULT 0,
    duplicate INTEGER NOT NULL DEFAULT 0,
    empty INTEGER NOT NULL DEFAULT 0,
    filtered INTEGER NOT NULL DEFAULT 0,
    outside INTEGER NOT NULL DEFAULT 0,
    updated_s INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX store_sources_by_key ON store_sources (key);
CREATE INDEX store_sources_by_name ON store_sources (name);

-- The messages of a JetStream stream that a source has read: all of its subject in this range.
CREATE TABLE store_sequences (
    source INTEGER PRIMARY KEY REFERENCES store_sources,
    stream TEXT NOT NULL,
    created_ns INTEGER NOT NULL, -- Tells the stream from a later one of its name.
    subject TEXT NOT NULL,
    first_sequence INTEGER, -- NULL until a message has come.
    last_sequence INTEGER NOT NULL
) STRICT;

-- A file's fingerprint; see src/core/fingerprint.h.
CREATE TABLE store_prints (
    source INTEGER PRIMARY KEY REFERENCES store_sources,
    hashed_bytes INTEGER NOT NULL,
    head BLOB NOT NULL,
    tail BLOB NOT NULL
) STRICT;

CREATE TABLE store_blocks (
    source INTEGER NOT NULL REFERENCES store_sources,
    first_block INTEGER NOT NULL,
    hashes BLOB NOT NULL,
    UNIQUE (source, first_block)
) STRICT;

-- The times that each file gave for each symbol.
CREATE TABLE store_spans (
    symbol INTEGER NOT NULL REFERENCES store_symbols,
    source INTEGER NOT NULL REFERENCES store_sources,
    first_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    PRIMARY KEY (symbol, source)
) STRICT, WITHOUT ROWID;

CREATE INDEX store_spans_by_source ON store_spans (source);

-- The trade ids that have been counted, as ranges that neither overlap nor touch within a day.
CREATE TABLE store_ids (
    symbol INTEGER NOT NULL REFERENCES store_symbols,
    day INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    PRIMARY KEY (day, symbol, last_id) -- By day first, so that a live commit changes few pages.
) STRICT, WITHOUT ROWID;

-- Days that a known file fed, and that no longer hold what it gave.
CREATE TABLE store_voids (
    source INTEGER NOT NULL REFERENCES store_sources,
    symbol TEXT NOT NULL,
    first_day INTEGER NOT NULL,
    last_day INTEGER NOT NULL,
    cause TEXT NOT NULL CHECK (cause IN ('deleted', 'replacing'))
) STRICT;

CREATE INDEX store_voids_by_source ON store_voids (source);
CREATE INDEX store_voids_by_symbol ON store_voids (symbol);

CREATE TABLE store_rejects (
    id INTEGER PRIMARY KEY,
    at_s INTEGER NOT NULL,
    source TEXT NOT NULL,
    line INTEGER NOT NULL,
    reason TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

-- CROSS JOIN makes the series drive each part, so that no query scans the history of others.
CREATE VIEW store_bars AS
SELECT s.symbol, s.interval, CAST(date(b.day * 86400, 'unixepoch') AS TEXT) AS day, b.start_s,
    b.length_s,
    b.open, b.high, b.low, b.close, b.notional, b.count, b.first_offset_ns, b.last_offset_ns,
    b.units, b.billionths, b.buy_units, b.buy_billionths, b.sell_units, b.sell_billionths
FROM store_series AS s CROSS JOIN store_history AS b ON b.series = s.id
WHERE s.intraday
UNION ALL
SELECT s.symbol, s.interval, b.date, b.start_s, b.length_s,
    b.open, b.high, b.low, b.close, b.notional, b.count, b.first_offset_ns, b.last_offset_ns,
    b.units, b.billionths, b.buy_units, b.buy_billionths, b.sell_units, b.sell_billionths
FROM store_series AS s CROSS JOIN store_history AS b ON b.series = s.id
WHERE NOT s.intraday AND b.date IS NOT NULL
UNION ALL
SELECT s.symbol, s.interval, CAST(coalesce(b.date, date(b.day * 86400, 'unixepoch')) AS TEXT),
    b.start_s, b.length_s,
    b.open, b.high, b.low, b.close, b.notional, b.count, b.first_offset_ns, b.last_offset_ns,
    b.units, b.billionths, b.buy_units, b.buy_billionths, b.sell_units, b.sell_billionths
FROM store_series AS s CROSS JOIN store_live AS b ON b.series = s.id;

-- A volume is scaled up before it is divided: adding its fraction would round twice.
CREATE VIEW bars AS
SELECT symbol, interval, day,
    strftime('%Y-%m-%dT%H:%M:%SZ', start_s, 'unixepoch') AS time,
    start_s,
    start_s + length_s AS end_s,
    open, high, low, close,
    (low + high) / 2 AS avg,
    (units * 1e9 + billionths) / 1e9 AS volume,
    notional,
    notional / nullif((units * 1e9 + billionths) / 1e9, 0) AS vwap,
    (buy_units * 1e9 + buy_billionths) / 1e9 AS buy_volume,
    (sell_units * 1e9 + sell_billionths) / 1e9 AS sell_volume,
    count,
    start_s * 1000000000 + first_offset_ns AS first_ns,
    start_s * 1000000000 + last_offset_ns AS last_ns
FROM store_bars;

CREATE VIEW daily AS SELECT * FROM bars WHERE interval = '1d';

CREATE VIEW sources AS
SELECT name, kind,
    accepted + rejected + duplicate + empty + filtered + outside AS records,
    iif(kind = 'file', position_bytes, NULL) AS bytes,
    iif(kind = 'file', finished, NULL) AS finished,
    accepted, rejected, duplicate, empty, filtered, outside,
    strftime('%Y-%m-%dT%H:%M:%SZ', updated_s, 'unixepoch') AS updated,
    stream AS jetstream, subject, last_sequence AS sequence
FROM store_sources LEFT JOIN store_sequences ON source = id;

CREATE VIEW rejects AS
SELECT id, strftime('%Y-%m-%dT%H:%M:%SZ', at_s, 'unixepoch') AS time, source, line, reason, text
FROM store_rejects;
