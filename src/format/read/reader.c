#include "format/read/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/read/extras.h"
#include "model/fingerprint.h"

#define VENUE_END '\x1f'   /* In a key. No symbol holds it. */
#define NO_VOLUME (-1.0)   /* In an OHLC record. */
#define HASHED_BYTES 65536 /* Part of the wire protocol, and of the database's format. */

struct reader {
    struct splitter *splitter;
    struct fields fields; /* Of the last line. */
    bool names_by_venue, has_extras;
    struct bar extras;
    struct reader_setting setting;
    const struct layout *layout;
    struct symbols *symbols;
    const struct market **markets; /* By symbol id, looked up at first need. */
    size_t market_count, market_capacity;
    struct market *utc; /* Made at first need. */
    enum role side_role;
    const struct scan_plan *plan; /* NULL unless the layout's values can be plain. */
    bool scaled;
    int scale_exponent;
    double scale_factor; /* What the scale has besides a power of ten. */
    char reason[sizeof(struct reject){0}.reason];
};

struct reader *reader_create(void)
{
    struct reader *reader = memory_new(1, sizeof *reader);
    reader->splitter = splitter_create();
    return reader;
}

void reader_destroy(struct reader *reader)
{
    if (reader != NULL) {
        splitter_destroy(reader->splitter);
        market_destroy(reader->utc);
        free(reader->markets);
        free(reader);
    }
}

void reader_begin(struct reader *reader, const struct reader_setting *setting,
                  struct symbols *symbols)
{
    struct number scale;
    reader->setting = *setting;
    reader->layout = setting->layout;
    reader->symbols = symbols;
    reader->market_count = 0;
    reader->fields = (struct fields){0};
    reader->names_by_venue = layout_names_by_venue(reader->layout);
    reader->has_extras = layout_has_extras(reader->layout);
    reader->side_role = layout_side_role(reader->layout);
    reader->scaled = number_parse(text_of(reader->layout->price_scale), MARK_POINT, &scale);
    reader->scale_exponent = scale.exponent;
    scale.exponent = 0;
    reader->scale_factor = reader->scaled ? number_to_double(&scale) : 1;
    reader->plan = reader->layout->shape == SHAPE_TRADE && layout_has_plain_values(reader->layout)
                       ? setting->plan
                       : NULL;
    splitter_use(reader->splitter, reader->layout);
}

PRINTF_LIKE(2) static bool reject(struct reader *reader, const char *format, ...)
{
    FORMAT_INTO(reader->reason, format);
    return false;
}

static bool reject_field(struct reader *reader, enum role role, struct text text, const char *fault)
{
    struct text name = role == ROLE_SIZE && reader->layout->shape == SHAPE_RECORD
                           ? text_of("volume")
                           : role_name(role);
    return reject(reader, "%.*s '%s' %s", TEXT_ARGS(name), SHOWN(text), fault);
}

static bool read_number(struct reader *reader, enum role role, struct text text,
                        struct number *number)
{
    if (number_parse(text, (enum decimal_mark)reader->layout->decimal_mark, number) &&
        (role == ROLE_SIZE || !number->abbreviated)) {
        return true;
    }
    bool other_mark = !number->abbreviated && number_is_any(text);
    return reject_field(reader, role, text,
                        other_mark ? "is not a number with this decimal mark; see --decimal"
                                   : "is not a number");
}

static const char *check_price(const struct reader *reader, double price)
{
    if (!(fabs(price) < PRICE_LIMIT)) {
        return "is too large";
    }
    return reader->layout->positive && price <= 0 ? "is not positive" : NULL;
}

static bool read_price(struct reader *reader, const struct fields *fields, enum role role,
                       double *price)
{
    struct number number;
    if (!read_number(reader, role, fields->of[role], &number)) {
        return false;
    }
    number.exponent += reader->scale_exponent;
    *price = number_to_double(&number) * reader->scale_factor;
    const char *fault = check_price(reader, *price);
    return fault == NULL || reject_field(reader, role, fields->of[role], fault);
}

/* Vendors write 0 for an open or a close that they lack. */
static bool check_range(struct reader *reader, const struct tick *tick)
{
    if (tick->high < tick->low) {
        return reject(reader, "high %.15g is below low %.15g", tick->high, tick->low);
    }
    bool has_gap = MIN(tick->open, tick->close) == 0 && tick->low >= 0 && !tick_is_in_range(tick);
    return !has_gap ||
           reject(reader, "%s is 0 among positive prices", tick->open == 0 ? "open" : "close");
}

static bool read_prices(struct reader *reader, const struct fields *fields, struct read_record *out)
{
    struct tick *tick = &out->tick;
    double prices[4] = {NAN, NAN};
    enum role last;
    enum role first = layout_price_roles(reader->layout, &last);
    for (enum role role = first; role <= last; role++) {
        bool is_empty_side = out->is_half_quote && number_is_missing(fields->of[role]);
        if (!is_empty_side && !read_price(reader, fields, role, &prices[role - first])) {
            return false;
        }
    }
    if (reader->layout->shape == SHAPE_RECORD) {
        tick->open = prices[0];
        tick->high = prices[1];
        tick->low = prices[2];
        tick->close = prices[3];
        return check_range(reader, tick);
    }
    memcpy(out->sides, prices, sizeof out->sides);
    tick->close = first == last ? prices[0] : mid_price(prices[0], prices[1]);
    return scan_settle_prices(SCAN_PRICE, tick);
}

static bool is_zero(const struct layout *layout, struct text text)
{
    struct number number;
    return text.length > 0 &&
           number_parse(text, (enum decimal_mark)layout->decimal_mark, &number) &&
           number.count == 0;
}

/* VERDICT_ACCEPTED if the record has prices to read. */
static enum verdict judge_presence(const struct layout *layout, const struct fields *fields,
                                   bool *is_half_quote)
{
    enum role last;
    enum role first = layout_price_roles(layout, &last);
    int roles = (int)(last - first) + 1;
    int absent = 0;
    int missing = 0;
    for (enum role role = first; role <= last; role++) {
        absent += fields->of[role].data == NULL;
        missing +=
            number_is_missing(fields->of[role]) ||
            (role == ROLE_PRICE && layout->zero_is_empty && is_zero(layout, fields->of[role]));
    }
    if (absent == roles) {
        return VERDICT_FILTERED; /* Some other event of a feed, such as a heartbeat. */
    }
    *is_half_quote = layout->shape == SHAPE_QUOTE && missing > 0 && missing < roles;
    return missing == roles ? VERDICT_EMPTY : VERDICT_ACCEPTED;
}

static bool read_size(struct reader *reader, struct text text, struct volume *size)
{
    struct number number;
    *size = (struct volume){0};
    if (number_is_missing(text)) {
        return true;
    }
    if (!read_number(reader, ROLE_SIZE, text, &number)) {
        return false;
    }
    if (number.negative && number.count > 0) {
        return (reader->layout->shape == SHAPE_RECORD && number_to_double(&number) == NO_VOLUME) ||
               reject_field(reader, ROLE_SIZE, text, "is negative");
    }
    return number_to_volume(&number, size) ||
           reject_field(reader, ROLE_SIZE, text, "is 2^63 units or more");
}

int reader_parse_side(enum role role, struct text text)
{
    bool flag = role == ROLE_BUYER_MAKER;

    int word =
        text_choice(text, flag ? "false|true|0|1|f|t|no|yes" : "buy|sell|b|s|1|-1|bid|ask|b|a");
    if (word < 0) {
        return number_is_missing(text) || text_choice(text, "unknown|n|0") >= 0 ? SIDE_NONE : -1;
    }
    return (word % 2 == 0) == (role != ROLE_MAKER_SIDE) ? SIDE_BUY : SIDE_SELL;
}

static bool read_side(struct reader *reader, const struct fields *fields, uint32_t *side)
{
    enum role role = reader->side_role;
    int parsed = role == ROLE_NONE ? SIDE_NONE : reader_parse_side(role, fields->of[role]);
    *side = (uint32_t)parsed;
    return parsed >= 0 ||
           reject_field(reader, role, fields->of[role],
                        role == ROLE_BUYER_MAKER ? "is not true or false" : "is not buy or sell");
}

const char *reader_check_symbol(struct text name, const char *prefix)
{
    if (name.length == 0) {
        return "is empty";
    }
    if (name.length + strlen(prefix) > SYMBOL_MAX_BYTES) {
        return "is longer than 64 bytes";
    }
    return text_is_printable(name) ? NULL
                                   : "has a control character or is not UTF-8; see --encoding";
}

int reader_room_beside_venue(const struct layout *layout, struct text venue)
{
    if (reader_check_symbol(venue, "") != NULL) {
        return -1;
    }
    size_t prefix_bytes = strlen(layout_full_name(layout, venue, text_of("")).text);
    return SYMBOL_MAX_BYTES - (int)(prefix_bytes + (layout->venues_apart ? venue.length + 1 : 0));
}

struct text reader_split_key(struct text key, struct text *venue)
{
    if (memchr(key.data, VENUE_END, key.length) != NULL) {
        text_split(&key, VENUE_END, venue);
    }
    return key;
}

static bool read_symbol_of_venue(struct reader *reader, struct text name, uint32_t *id)
{
    struct text venue = trade_id_venue_name(reader->layout, &reader->fields);
    char bytes[SYMBOL_MAX_BYTES + 1];
    struct text key = {bytes, venue.length + 1 + name.length};
    if (key.length <= sizeof bytes) {
        memcpy(bytes, venue.data, venue.length);
        bytes[venue.length] = VENUE_END;
        memcpy(bytes + venue.length + 1, name.data, name.length);
        *id = symbols_find(reader->symbols, key);
        if (*id != SYMBOL_NONE) {
            return true;
        }
    }
    const char *fault = reader_check_symbol(venue, "");
    if (fault != NULL) {
        return reject_field(reader, ROLE_VENUE, venue, fault);
    }
    fault = (int)name.length > reader_room_beside_venue(reader->layout, venue)
                ? "is longer than 64 bytes with its venue"
                : reader_check_symbol(name, "");
    if (fault != NULL) {
        return reject_field(reader, ROLE_SYMBOL, name, fault);
    }
    *id = symbols_intern(reader->symbols, key);
    return true;
}

static bool read_symbol(struct reader *reader, struct text name, uint32_t *id)
{
    if (name.data == NULL) {
        name = text_of(reader->layout->symbol);
    }
    if (reader->names_by_venue) {
        return read_symbol_of_venue(reader, name, id);
    }
    *id = symbols_find(reader->symbols, name);
    if (*id != SYMBOL_NONE) {
        return true;
    }
    const char *fault = reader_check_symbol(name, reader->layout->prefix);
    if (fault != NULL) {
        return reject_field(reader, ROLE_SYMBOL, name, fault);
    }
    *id = symbols_intern(reader->symbols, name);
    return true;
}

static const struct market *market_of(struct reader *reader, uint32_t symbol)
{
    if (reader->setting.find_market == NULL) {
        reader->utc = reader->utc != NULL ? reader->utc : market_create_utc();
        return reader->utc;
    }
    RESERVE(reader->markets, reader->market_capacity, reader->symbols->count);
    while (reader->market_count < reader->symbols->count) {
        reader->markets[reader->market_count++] = NULL;
    }
    if (reader->markets[symbol] == NULL) {
        reader->markets[symbol] = reader->setting.find_market(
            reader->setting.context, symbols_name(reader->symbols, symbol));
    }
    return reader->markets[symbol];
}

/* A week or a month is dated by its first day, on which the market may have been closed. */
static int64_t start_of_date(const struct market *market, struct interval span, int32_t date)
{
    struct period session = market_usual_session(market, date);
    int64_t end_s = span.unit > UNIT_DAY ? market_bar(market, span, &session, 0).end_s : INT64_MIN;
    for (struct period open; market_usual_session(market, date).start_s < end_s; date++) {
        if (market_session(market, date, &open)) {
            return open.start_s;
        }
    }
    return session.start_s;
}

static bool is_midnight_in(const struct zone *zone, int64_t time_ns, int32_t *date)
{
    int64_t local_ns = time_ns + zone_offset(zone, floor_div(time_ns, SECOND_NS)) * SECOND_NS;
    *date = (int32_t)(local_ns / DAY_NS);
    return local_ns % DAY_NS == 0;
}

/* Whether a stamp stands for a whole trading date: it is a date, or a daily record's midnight. */
static bool is_trading_date(struct reader *reader, struct stamp stamp, uint32_t symbol,
                            int32_t *date)
{
    const struct layout *layout = reader->layout;
    if (stamp.kind != STAMP_DATE && !layout_has_daily_starts(layout)) {
        return false;
    }
    *date = (int32_t)(stamp.written_ns / DAY_NS);
    bool is_written_midnight = stamp.written_ns % DAY_NS == 0;
    if (stamp.kind != STAMP_INSTANT || (is_written_midnight && layout->midnights_are_dates)) {
        return is_written_midnight;
    }
    const struct zone *zone = reader->setting.input_zone;
    int64_t time_ns = stamp.written_ns - stamp.offset_s * SECOND_NS;
    return (zone != NULL && is_midnight_in(zone, time_ns, date)) ||
           is_midnight_in(market_of(reader, symbol)->zone, time_ns, date);
}

/* Gives the tick its start. Returns NULL, or what is wrong with the time. */
static const char *place(struct reader *reader, struct stamp stamp, struct read_record *out)
{
    struct tick *tick = &out->tick;
    int32_t date;
    if (is_trading_date(reader, stamp, tick->symbol, &date)) {
        tick->time_ns =
            start_of_date(market_of(reader, tick->symbol), reader->layout->span, date) * SECOND_NS;
    } else if (reader->layout->midnights_are_dates) {
        return "is not at midnight, unlike the first records; give --span";
    } else {
        int64_t offset_s = stamp.offset_s;
        if (stamp.kind == STAMP_LOCAL) {
            const struct zone *zone = reader->setting.input_zone;
            zone = zone != NULL ? zone : market_of(reader, tick->symbol)->zone;
            int64_t local_s = floor_div(stamp.written_ns, SECOND_NS);
            offset_s = local_s - zone_to_utc(zone, local_s, &out->local_kind);
            if (out->local_kind == LOCAL_REPEATED) {
                out->repeat_s = (int32_t)offset_s - zone_offset(zone, local_s - offset_s + DAY_S);
            }
        }
        tick->time_ns = stamp.written_ns - offset_s * SECOND_NS + layout_shift_ns(reader->layout);
    }
    return tick->time_ns > reader_latest_ns(reader->setting.now_ns)
               ? "is more than a day ahead of the clock"
               : NULL;
}

static bool read_time(struct reader *reader, const struct fields *fields, struct read_record *out)
{
    const struct layout *layout = reader->layout;
    struct text date = fields->of[ROLE_DATE];
    struct text time = fields->of[ROLE_TIME];
    struct stamp stamp = {STAMP_INSTANT, .written_ns = reader->setting.now_ns};
    enum stamp_fault fault = STAMP_OK;
    if (date.length > 0 || time.length > 0) {
        fault =
            stamp_parse(&layout->time, (enum decimal_mark)layout->decimal_mark, date, time, &stamp);
    } else if (layout->format != FORMAT_LINE || !reader->setting.live) {
        return reject(reader, "the time is missing");
    }
    const char *why = fault == STAMP_OK ? place(reader, stamp, out) : stamp_fault_text(fault);
    return why == NULL || reject(reader, "time '%s%s%s' %s", SHOWN(date),
                                 date.length > 0 && time.length > 0 ? " " : "", SHOWN(time), why);
}

static bool scan_text(struct text text, struct decimal *value)
{
    return text.length > 0 && scan_decimal(text.data, text_end(text), value);
}

/* False leaves the verdict to the rest of the reader. */
static bool read_plain_trade(struct reader *reader, const struct fields *fields, struct tick *tick)
{
    const struct scan_plan *plan = reader->plan;
    struct text time = fields->of[ROLE_TIME];
    struct decimal price, size;
    struct text side =
        reader->side_role == ROLE_NONE ? (struct text){0} : fields->of[reader->side_role];
    tick->side = side.length == 0 ? SIDE_NONE : scan_side_text(plan, side.data, text_end(side));
    tick->size.high = 0;
    return time.length > 0 && scan_text(fields->of[ROLE_PRICE], &price) &&
           scan_price(plan, price, &tick->close) && scan_text(fields->of[ROLE_SIZE], &size) &&
           scan_size(size, &tick->size.low) &&
           scan_time(plan, time.data, text_end(time), &tick->time_ns) &&
           scan_place(plan, &tick->time_ns) && (tick->side != SIDE_NONE || side.length == 0) &&
           read_symbol(reader, fields->of[ROLE_SYMBOL], &tick->symbol) &&
           scan_settle_prices(SCAN_PRICE, tick);
}

/* The store finds ticks outside the sessions by the counts of their bars, so a record whose count
 * is not 1 must be found here. */
static enum verdict judge_extras(struct reader *reader, struct read_record *out)
{
    enum role role;
    double scale = reader->scale_factor * (reader->scaled ? pow(10, reader->scale_exponent) : 1);
    const char *fault =
        extras_read(reader->layout, &reader->fields, &out->tick, scale, &reader->extras, &role);
    if (fault != NULL) {
        reject_field(reader, role, reader->fields.of[role], fault);
        return VERDICT_REJECTED;
    }
    if (reader->extras.count == 0) {
        return VERDICT_EMPTY;
    }
    out->extras = &reader->extras;
    return market_locate(market_of(reader, out->tick.symbol), out->tick.time_ns,
                         &(struct period){0})
               ? VERDICT_ACCEPTED
               : VERDICT_OUTSIDE;
}

/* A line without a price is filtered, unless it has trades in another place than the layout's. */
static enum verdict judge_other_event(struct reader *reader, struct text line)
{
    const char *key = splitter_find_other_trade(reader->splitter, line);
    if (key == NULL) {
        return VERDICT_FILTERED;
    }
    reject(reader,
           "it seems to hold trades at '%s': add their keys with --columns, as in 'price=%s|%s', "
           "or leave it out with --where",
           SHOWN(text_of(key)), SHOWN(text_of(reader->layout->keys[ROLE_PRICE])),
           SHOWN(text_of(key)));
    return VERDICT_REJECTED;
}

/* Judges `reader->fields`. `line` is absent for all but the first record of a message. */
static enum verdict judge_fields(struct reader *reader, struct text line, struct read_record *out)
{
    const struct layout *layout = reader->layout;
    const struct fields *fields = &reader->fields;
    out->has_id =
        !number_is_missing(fields->of[ROLE_ID]) &&
        (layout->missing_id[0] == '\0' || text_choice(fields->of[ROLE_ID], layout->missing_id) < 0);
    if (!fields_are_wanted(layout, fields)) {
        return VERDICT_FILTERED;
    }
    out->event = fields->of[ROLE_EVENT];
    if (reader->plan != NULL && read_plain_trade(reader, fields, &out->tick)) {
        return VERDICT_ACCEPTED;
    }
    enum verdict presence = judge_presence(layout, fields, &out->is_half_quote);
    if (presence != VERDICT_ACCEPTED) {
        return presence == VERDICT_FILTERED && line.data != NULL ? judge_other_event(reader, line)
                                                                 : presence;
    }
    struct tick *tick = &out->tick;
    bool valid = read_prices(reader, fields, out) &&
                 read_size(reader, fields->of[ROLE_SIZE], &tick->size) &&
                 read_side(reader, fields, &tick->side) &&
                 read_symbol(reader, fields->of[ROLE_SYMBOL], &tick->symbol) &&
                 read_time(reader, fields, out);
    out->is_half_quote &= valid;
    return !valid               ? VERDICT_REJECTED
           : out->is_half_quote ? VERDICT_EMPTY
           : reader->has_extras ? judge_extras(reader, out)
                                : VERDICT_ACCEPTED;
}

static enum verdict judge_line(struct reader *reader, struct text line, struct read_record *out)
{
    size_t max_bytes = reader->setting.line_max_bytes;
    if (max_bytes > 0 && line.length > max_bytes && line.length <= LINE_MAX_BYTES) {
        reject(reader, "the line is longer than --max-line-bytes %zu", max_bytes);
        return VERDICT_REJECTED;
    }
    const char *fault = splitter_split(reader->splitter, line, &reader->fields);
    if (fault != NULL && reader->layout->format == FORMAT_JSON && text_is(line, "pong")) {
        return VERDICT_FILTERED; /* How some websockets answer a keep-alive. */
    }
    if (fault != NULL) {
        reject(reader, "%s", fault);
        return VERDICT_REJECTED;
    }
    return judge_fields(reader, line, out);
}

static bool read_decoded_prices(struct reader *reader, const double values[4], struct tick *tick)
{
    double *prices[] = {&tick->open, &tick->high, &tick->low, &tick->close};
    double scale = reader->scale_factor * pow(10, reader->scale_exponent);
    for (int i = 0; i < 4; i++) {
        *prices[i] = values[i] * scale + 0.0;
        const char *fault = isnan(values[i]) ? "is not a number" : check_price(reader, *prices[i]);
        if (fault != NULL) {
            return reject(reader, "%.*s %g %s", TEXT_ARGS(role_name(ROLE_OPEN + i)), values[i],
                          fault);
        }
    }
    return check_range(reader, tick);
}

static bool read_decoded_time(struct reader *reader, double seconds, struct read_record *out)
{
    struct stamp stamp = {.kind = STAMP_INSTANT};
    const char *fault = NULL;
    if (!f64_time(seconds, &stamp.written_ns)) {
        fault = stamp_fault_text(STAMP_OUT_OF_RANGE);
    } else if (stamp.written_ns < EPOCH_GUESS_MIN_NS &&
               reader->layout->time.unit_digits == UNIT_BY_MAGNITUDE) {
        fault = "is before 1980: give --time-unit s if that is meant";
    } else {
        fault = place(reader, stamp, out);
    }
    return fault == NULL || reject(reader, "time %.17g %s", seconds, fault);
}

static enum verdict judge_decoded(struct reader *reader, struct text bytes, struct read_record *out)
{
    const struct format_spec *spec = format_spec(reader->layout->format);
    if (bytes.length != spec->record_bytes) {
        reject(reader, "the last record has %zu of its %zu bytes", bytes.length,
               spec->record_bytes);
        return VERDICT_REJECTED;
    }
    struct decoded_record record = spec->decode(bytes.data);
    const double *prices = record.prices;
    if (isnan(prices[0]) && isnan(prices[1]) && isnan(prices[2]) && isnan(prices[3])) {
        return VERDICT_EMPTY;
    }
    struct tick *tick = &out->tick;
    tick->side = SIDE_NONE;
    bool valid = read_decoded_prices(reader, prices, tick) &&
                 (f64_size(isnan(record.volume) || record.volume == NO_VOLUME ? 0 : record.volume,
                           &tick->size) ||
                  reject(reader, "volume %g is negative or too large", record.volume)) &&
                 read_symbol(reader, (struct text){0}, &tick->symbol) &&
                 read_decoded_time(reader, record.time_s, out);
    return valid ? VERDICT_ACCEPTED : VERDICT_REJECTED;
}

static void begin_record(const struct reader *reader, struct read_record *out)
{
    out->reason = reader->reason;
    out->local_kind = LOCAL_UNIQUE;
    out->has_id = out->is_half_quote = false;
    out->event = (struct text){0};
    out->extras = NULL;
}

bool reader_read(struct reader *reader, struct text line, struct read_record *out)
{
    begin_record(reader, out);
    out->place = 0;
    if (!format_is_text(reader->layout->format)) {
        out->verdict = judge_decoded(reader, line, out);
        return true;
    }
    bool comment = reader->layout->format == FORMAT_LINE &&
                   (line.length == 0 || !is_letter(line.data[0])) &&
                   !layout_is_record(reader->layout, line);
    out->verdict = comment ? VERDICT_EMPTY : judge_line(reader, line, out);
    return out->verdict == VERDICT_ACCEPTED || layout_is_record(reader->layout, line);
}

const struct fields *reader_fields(const struct reader *reader)
{
    return &reader->fields;
}

bool reader_read_next(struct reader *reader, struct read_record *out)
{
    if (!splitter_next(reader->splitter, &reader->fields)) {
        return false;
    }
    begin_record(reader, out);
    out->place++;
    out->verdict = judge_fields(reader, (struct text){0}, out);
    return true;
}

struct bar reader_make_bar(const struct read_record *record)
{
    struct bar bar;
    if (record->extras != NULL) {
        bar = *record->extras;
        bar.first_rank = bar.last_rank = record->tick.rank;
    } else {
        bar_clear(&bar);
        bar_add(&bar, &record->tick);
    }
    return bar;
}

bool reader_read_id(struct reader *reader, struct read_record *reading, struct trade_id *out)
{
    const char *fault =
        reading->has_id ? trade_id_read(reader->layout, &reader->fields, out) : NULL;
    if (reading->has_id && fault == NULL) {
        return true;
    }
    reading->verdict = VERDICT_REJECTED;
    return reading->has_id ? reject_field(reader, ROLE_ID, reader->fields.of[ROLE_ID], fault)
                           : reject(reader, "the id is missing, and --dedup needs one; --columns "
                                            "id=NAME says where it is");
}

uint64_t reader_hash_record(struct text line)
{
    return fingerprint_hash(text_after(line, line.length - MIN(line.length, HASHED_BYTES)));
}

int64_t reader_latest_ns(int64_t now_ns)
{
    return now_ns + DAY_NS;
}
