-- `dedup` now only says that the symbol has kept ids on some day. `venue` is the exchange that has
-- the plain name, where a feed keeps exchanges apart.
ALTER TABLE store_symbols ADD COLUMN venue TEXT;

-- The trade ids that have been counted, as ranges that neither overlap nor touch within one venue's
-- day. `venue` is a hash of its name, or 0 if it is unknown: such ids match those of any venue. A
-- negative id is the hash of a text.
CREATE TABLE store_trade_ids (
    day INTEGER NOT NULL,
    symbol INTEGER NOT NULL REFERENCES store_symbols,
    venue INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    PRIMARY KEY (day, symbol, venue, last_id) -- By day first, so that a live commit changes few pages.
) STRICT, WITHOUT ROWID;

INSERT INTO store_trade_ids SELECT day, symbol, 0, last_id, first_id FROM store_ids;
DROP TABLE store_ids;

-- The days of a symbol that keep trade ids.
CREATE TABLE store_id_days (
    symbol INTEGER NOT NULL REFERENCES store_symbols,
    day INTEGER NOT NULL,
    kind TEXT NOT NULL, -- 'trade' or 'aggTrade'; empty if it is unknown, which matches both.
    partial INTEGER NOT NULL, -- 1 if the day began with ticks that had no ids.
    PRIMARY KEY (symbol, day)
) STRICT, WITHOUT ROWID;

INSERT INTO store_id_days SELECT DISTINCT symbol, day, '', 0 FROM store_trade_ids;

-- Days that a known file fed, and that no longer hold what it gave.
CREATE TABLE store_lost_days (
    source INTEGER NOT NULL REFERENCES store_sources,
    symbol TEXT NOT NULL,
    first_day INTEGER NOT NULL,
    last_day INTEGER NOT NULL,
    cause TEXT NOT NULL CHECK (cause IN ('deleted', 'replaced', 'replacing'))
) STRICT;

INSERT INTO store_lost_days SELECT * FROM store_voids;
DROP TABLE store_voids;
CREATE INDEX store_lost_days_by_source ON store_lost_days (source);
CREATE INDEX store_lost_days_by_symbol ON store_lost_days (symbol);

-- How many ticks the file has given in its span. It starts again from 0 when some of the span's days
-- are replaced or deleted. For format 1, the file's total is an upper bound.
ALTER TABLE store_spans ADD COLUMN ticks INTEGER NOT NULL DEFAULT 0;
UPDATE store_spans SET ticks = accepted FROM store_sources WHERE id = source;

-- Records that shared a line with an earlier one. A stream's position counts lines.
ALTER TABLE store_sources ADD COLUMN extra_records INTEGER NOT NULL DEFAULT 0;

-- The clock changes by which stored days were cut, so that a new tzdata cannot move them.
CREATE TABLE store_zones (
    name TEXT PRIMARY KEY,
    changes TEXT NOT NULL, -- 'TIME:OFFSET,...', in seconds.
    tzdata_hash INTEGER NOT NULL -- Of the system's changes when these were last brought up to date.
) STRICT;

-- 'markets' has the market options of the last daemon, for the commands that run without it.
CREATE TABLE store_settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- Format 1 did not say which options came from a preset. These are its presets.
WITH presets (preset, columns, names) AS (VALUES
    ('binance-aggtrades:columns', 'id,price,size,-,-,time,buyer-maker', '*'),
    ('binance-klines:columns', 'time,open,high,low,close,volume', '*-[0-9]*[smhdwo]-*'),
    ('binance-stream:format,columns,where', 'time=data.T|T,symbol=data.s|s,price=data.p|p,' ||
        'size=data.q|q,buyer-maker=data.m|m,id=data.t|t|data.a|a', '*'),
    ('binance-trades:columns', 'id,price,size,-,time,buyer-maker', '*'),
    ('coinbase-stream:format,columns,where',
        'time=time,symbol=product_id,price=price,size=size,maker-side=side,id=trade_id', '*'),
    ('cryptofeed:format,columns,where',
        'time=timestamp|_time,symbol=symbol,price=price,size=amount,side=side,id=id', '*'),
    ('histdata-bars:columns,input-zone,span', 'time,open,high,low,close', '*_M1*'),
    ('histdata-ticks:columns,input-zone', 'time,bid,ask', '*_T_*'),
    ('kraken-ohlcvt:columns', 'time,open,high,low,close,volume', '*_[0-9]*.*'))
UPDATE store_sources SET options = 'from-preset=' || preset || char(10) || options
FROM presets
WHERE instr(options, 'columns=' || columns || char(10)) > 0 AND name GLOB names;

-- Format 1 gave the roles and choices of a layout by number. A layout begins with its format, and
-- a broker's source has several, each ended by a form feed.
WITH RECURSIVE
    roles AS (SELECT key, value FROM json_each('["time", "date", "symbol", "price", "size", "bid",
        "ask", "open", "high", "low", "close", "side", "maker-side", "buyer-maker", "id", "where1",
        "where2", "where3", "where4", "second-price"]')),
    choices (name, words) AS (VALUES
        ('format', '["csv", "json", "line", "f64"]'),
        ('shape', '["trade", "quote", "record"]'),
        ('quote', '["mid", "bid", "ask"]'),
        ('date-order', '["unknown", "dmy", "mdy"]'),
        ('decimal-mark', '["unknown", "point", "comma"]'),
        ('span-unit', '["s", "m", "h", "d", "w", "mo"]')),
    spellings (old, new) AS (
        SELECT char(10) || 'column.' || key || '=', char(10) || 'column.' || value || '=' FROM roles
        UNION ALL
        SELECT char(10) || 'keys.' || key || '=', char(10) || 'keys.' || value || '=' FROM roles
        UNION ALL
        SELECT name || '.0=' || key || char(10), name || '.0=' || value || char(10)
        FROM choices, json_each(words)),
    steps AS MATERIALIZED (SELECT row_number() OVER () AS step, old, new FROM spellings),
    rewritten (step, old_layout, layout) AS (
        SELECT DISTINCT 0, layout, layout FROM store_sources
        UNION ALL
        SELECT s.step, old_layout, replace(layout, old, new)
        FROM rewritten AS r JOIN steps AS s ON s.step = r.step + 1)
UPDATE store_sources SET layout = r.layout
FROM rewritten AS r
WHERE r.step = (SELECT max(step) FROM steps) AND r.old_layout = store_sources.layout;

-- A JetStream stream is known by its messages, since a server's restart can move `created_ns`. See
-- src/model/messages.h. 0 is unknown.
ALTER TABLE store_sequences ADD COLUMN first_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE store_sequences ADD COLUMN seen_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE store_sequences ADD COLUMN mark_sequence INTEGER NOT NULL DEFAULT 0;
ALTER TABLE store_sequences ADD COLUMN mark_ns INTEGER NOT NULL DEFAULT 0;

UPDATE store_sequences SET seen_ns = updated_s * 1000000000 FROM store_sources WHERE id = source;
