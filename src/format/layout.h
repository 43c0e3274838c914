/* How one source's bytes are read: a plain description, worked out once by detect.h and then only
 * followed. It holds no pointers, and is stored with its source so that no guess changes later. */
#pragma once

#include "base/buffer.h"
#include "format/format.h"
#include "format/read/stamp.h"
#include "kernels/scan.h"
#include "model/ids.h"
#include "model/interval.h"
#include "model/symbols.h"
#include "model/zone.h"

#define LINE_MAX_BYTES 65536
#define FIELDS_MAX 256
#define WHERE_MAX 4
#define HEADERS_MAX 8
#define KEYS_BYTES 160

#define VENUE_MARK "{venue}"
#define QUOTE_NAMES "mid|bid|ask"
#define ROLE_NAMES                                                                                 \
    "time|date|symbol|price|size|bid|ask|open|high|low|close|side|maker-side|buyer-maker|id|"      \
    "venue|"                                                                                       \
    "facility|id-kind"

enum record_shape { SHAPE_TRADE, SHAPE_QUOTE, SHAPE_RECORD };
enum quote { QUOTE_MID, QUOTE_BID, QUOTE_ASK };

enum role {
    ROLE_NONE = -1,
    ROLE_TIME,
    ROLE_DATE,
    ROLE_SYMBOL,
    ROLE_PRICE,
    ROLE_SIZE, /* Also called volume. */
    ROLE_BID,
    ROLE_ASK,
    ROLE_OPEN,
    ROLE_HIGH,
    ROLE_LOW,
    ROLE_CLOSE,
    ROLE_SIDE,
    ROLE_MAKER_SIDE,
    ROLE_BUYER_MAKER,
    ROLE_ID,
    ROLE_VENUE,    /* The exchange. */
    ROLE_FACILITY, /* Where an off-exchange trade was reported. */
    ROLE_ID_KIND,
    ROLE_WHERE,                                 /* The first of the columns that --where tests. */
    ROLE_SECOND_PRICE = ROLE_WHERE + WHERE_MAX, /* The key that shows a batch of ticks in JSON. */
    ROLE_COUNT
};

struct layout {
    int format; /* enum format */
    int shape;  /* enum shape */
    int delimiter;
    int fields, fields_min;             /* In a CSV line. */
    int column[ROLE_COUNT];             /* CSV: from 0, or -1. */
    char keys[ROLE_COUNT][KEYS_BYTES];  /* Names, best first: "data.T|T". CSV: only to be shown. */
    char wanted[WHERE_MAX][KEYS_BYTES]; /* "a,b"; a value that ends with * is a prefix. */
    uint64_t headers[HEADERS_MAX];      /* Hashes of the lines above the records, or 0. */

    struct stamp_style time;
    char input_zone[ZONE_NAME_BYTES]; /* Empty for the market's. */
    int midnights_are_dates;
    struct interval span; /* Of OHLC records. */
    int stamped_end;

    int decimal_mark; /* enum decimal_mark */
    int quote;        /* enum quote */
    int positive;
    char price_scale[32];

    char symbol[SYMBOL_MAX_BYTES + 1]; /* For records that have none. */
    char prefix[SYMBOL_MAX_BYTES + 1]; /* VENUE_MARK in it stands for each record's venue. */

    int id_kind;         /* enum id_kind, where records do not say. */
    char missing_id[32]; /* Placeholders that are no ids, as "0|-1". */
    int venues_apart;    /* A symbol's second venue makes a symbol of its own. */
    char venue[32]; /* Names the symbols in place of each record's venue, unless it is empty. */
    char venue_after[32]; /* What stands before the venue's name in its field. */
};

/* With no roles and no format. */
struct layout layout_default(void);

/* A role's word in --columns; "volume" is read as "size". */
struct text role_name(enum role role);
enum role role_parse(struct text name);

bool layout_has(const struct layout *layout, enum role role);
bool layout_uses_column(const struct layout *layout, int column); /* Other than for --where. */
void layout_drop(struct layout *layout, enum role role);

/* The one of the three side roles that is in use, or ROLE_NONE. */
enum role layout_side_role(const struct layout *layout);

/* Whether a tick's venue can change the name of its symbol. */
bool layout_names_by_venue(const struct layout *layout);

/* Whether one symbol's ids are counted apart for each venue. */
bool layout_numbers_by_venue(const struct layout *layout);

/* A symbol with its prefix. */
struct full_name layout_full_name(const struct layout *layout, struct text venue,
                                  struct text symbol);

/* Gives a stored layout what a newer preset, or a new look at its file, says of a trade's identity.
 */
void layout_update_identity(struct layout *stored, const struct layout *newer);

/* NULL in `*zone` if the layout leaves local times to the market. */
MUST_USE bool layout_load_zone(const struct layout *layout, struct zone **zone, struct error *err);

/* From a record's stamp to its start. */
int64_t layout_shift_ns(const struct layout *layout);

uint64_t layout_hash_header(struct text line);

/* False for a blank row, a comment and a repeated header, which have no verdict. */
bool layout_is_record(const struct layout *layout, struct text line);

/* Whether the scan rule can read its numbers and times. */
bool layout_has_plain_values(const struct layout *layout);

/* What a backend can scan; its shape is SCAN_NOTHING if all is left to the general reader. The
 * caller fills in the zone, the latest time and the first rank. */
struct scan_plan layout_scan_plan(const struct layout *layout);

/* Gives such a plan its shape and fields, from each role's column or -1. */
void layout_plan_columns(const struct layout *layout, const int column[ROLE_COUNT],
                         struct scan_plan *plan);

/* Makes such a plan rank ticks by the ids in a column. */
void layout_plan_ids(const struct layout *layout, int column, struct scan_plan *plan);

/* To and from the "name=value" lines that the database keeps. */
void layout_save(const struct layout *layout, struct buffer *out);
void layout_load(struct text saved, struct layout *out);
