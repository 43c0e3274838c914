#include "ingest/message_reader.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#include "config/hello.h"

#include "format/detect/names.h"
#include "format/read/csv.h"
#include "format/read/reader.h"
#include "ingest/session.h"
#include "model/fingerprint.h"

#define MANNERS_MAX 256

#define TRIAL_SYMBOLS_MAX 65536
#define PART_END '\f'

/* The formats that keep a standing layout, in the order in which those are saved. */
static const enum format saved_formats[] = {FORMAT_CSV, FORMAT_JSON, FORMAT_LINE};

struct reading_settings {
    const struct options *options;
    const struct layout_request *request;
    uint64_t hello_hash; /* 0 without a hello. */
};

struct message_reader {
    struct reading_settings own, greeted;
    struct options hello_options;
    struct layout_request hello_request;

    struct known {
        struct message_layout *message_layout;
        uint64_t hello_hash, layout_hash;
    } * known;
    size_t count, capacity;
    struct message_layout *standing[FORMAT_COUNT];
    struct buffer heading; /* The last header. */
    bool changed;

    struct reader *reader; /* For trials. */
    const struct message_layout *on_trial;
    int64_t trial_ns;
    struct symbols symbols;
    struct market *utc;
    struct csv_row row;
    struct transcoder transcoder; /* Of the last message. */
    struct buffer scratch;
};

static struct message_layout *intern(struct message_reader *message_reader,
                                     const struct layout *layout,
                                     const struct reading_settings *terms, struct error *err)
{
    uint64_t hello_hash = terms->hello_hash;
    buffer_clear(&message_reader->scratch);
    layout_save(layout, &message_reader->scratch);
    struct known wanted = {NULL, hello_hash,
                           fingerprint_hash(buffer_text(&message_reader->scratch))};
    for (const struct known *known = message_reader->known;
         known < message_reader->known + message_reader->count; known++) {
        if (known->hello_hash == hello_hash && known->layout_hash == wanted.layout_hash) {
            return known->message_layout;
        }
    }
    struct zone *zone;
    if (!layout_load_zone(layout, &zone, err)) {
        return NULL;
    }
    wanted.message_layout = memory_new(1, sizeof *wanted.message_layout);
    wanted.message_layout->layout = *layout;
    wanted.message_layout->input_zone = zone;
    wanted.message_layout->dedup = terms->request->dedup;
    RESERVE(message_reader->known, message_reader->capacity, message_reader->count + 1);
    message_reader->known[message_reader->count++] = wanted;
    return wanted.message_layout;
}

struct message_reader *message_reader_create(const struct options *options,
                                             const struct layout_request *request,
                                             struct text standing, bool same_options)
{
    struct message_reader *message_reader = memory_new(1, sizeof *message_reader);
    message_reader->own = (struct reading_settings){options, request};
    message_reader->greeted =
        (struct reading_settings){&message_reader->hello_options, &message_reader->hello_request};
    message_reader->reader = reader_create();
    message_reader->utc = market_create_utc();
    message_reader->changed = true;
    RESERVE(message_reader->known, message_reader->capacity, 1);
    struct text part;
    for (size_t i = 0; i < COUNT_OF(saved_formats) && text_split(&standing, PART_END, &part); i++) {
        if (same_options && part.length > 0) {
            struct layout layout;
            layout_load(part, &layout);
            message_reader->standing[saved_formats[i]] =
                intern(message_reader, &layout, &message_reader->own, &(struct error){0});
        }
    }
    if (standing.length > 0) {
        buffer_append_text(&message_reader->heading, standing);
    }
    return message_reader;
}

void message_reader_save(struct message_reader *message_reader, struct buffer *out)
{
    if (!message_reader->changed) {
        return;
    }
    message_reader->changed = false;
    buffer_clear(out);
    for (size_t i = 0; i < COUNT_OF(saved_formats); i++) {
        if (message_reader->standing[saved_formats[i]] != NULL) {
            layout_save(&message_reader->standing[saved_formats[i]]->layout, out);
        }
        buffer_printf(out, "%c", PART_END);
    }
    buffer_append_text(out, buffer_text(&message_reader->heading));
}

bool message_reader_is_full(const struct message_reader *message_reader)
{
    return message_reader->count >= MANNERS_MAX;
}

void message_reader_forget(struct message_reader *message_reader)
{
    size_t kept = 0;
    for (size_t i = 0; i < message_reader->count; i++) {
        struct message_layout *message_layout = message_reader->known[i].message_layout;
        if (message_reader->standing[message_layout->layout.format] == message_layout) {
            message_reader->known[kept++] = message_reader->known[i];
        } else {
            zone_destroy(message_layout->input_zone);
            free(message_layout);
        }
    }
    message_reader->count = kept;
    message_reader->on_trial = NULL;
}

void message_reader_destroy(struct message_reader *message_reader)
{
    memset(message_reader->standing, 0, sizeof message_reader->standing);
    message_reader_forget(message_reader);
    free(message_reader->known);
    options_release(&message_reader->hello_options);
    reader_destroy(message_reader->reader);
    symbols_release(&message_reader->symbols);
    market_destroy(message_reader->utc);
    buffer_release(&message_reader->heading);
    transcoder_release(&message_reader->transcoder);
    buffer_release(&message_reader->scratch);
    free(message_reader);
}

static const struct market *find_any_market(const void *market, struct text symbol)
{
    (void)symbol;
    return market;
}

/* The verdict on the first record, or VERDICT_COUNT if there is none. */
static enum verdict try_first(struct message_reader *message_reader,
                              const struct message_layout *message_layout, struct text records)
{
    int64_t now_ns = clock_wall_ns();
    if (message_reader->on_trial != message_layout ||
        message_reader->symbols.count > TRIAL_SYMBOLS_MAX ||
        now_ns - message_reader->trial_ns > SECOND_NS) {
        message_reader->on_trial = message_layout;
        message_reader->trial_ns = now_ns;
        symbols_clear(&message_reader->symbols);
        reader_begin(message_reader->reader,
                     &(struct reader_setting){&message_layout->layout, message_layout->input_zone,
                                              now_ns, true, find_any_market, message_reader->utc},
                     &message_reader->symbols);
    }
    struct read_record reading;
    for (struct text line; text_line(&records, &line);) {
        if (reader_read(message_reader->reader, line, &reading)) {
            return reading.verdict;
        }
    }
    return VERDICT_COUNT;
}

/* The usual case, which needs no detection. */
static struct message_layout *recall(struct message_reader *message_reader,
                                     const struct reading_settings *terms, struct text text)
{
    for (int format = 0; terms->hello_hash == 0 && format < FORMAT_COUNT; format++) {
        struct message_layout *message_layout = message_reader->standing[format];
        if (message_layout != NULL &&
            try_first(message_reader, message_layout, text) == VERDICT_ACCEPTED) {
            return message_layout;
        }
    }
    struct text first = text_of("");
    text_line(&(struct text){text.data, text.length}, &first);
    for (size_t i = 0; terms->hello_hash != 0 && i < message_reader->count; i++) {
        struct message_layout *message_layout = message_reader->known[i].message_layout;
        const struct layout *layout = &message_layout->layout;
        if (message_reader->known[i].hello_hash == terms->hello_hash &&
            (layout->headers[0] == 0 || !layout_is_record(layout, first)) &&
            try_first(message_reader, message_layout, text) == VERDICT_ACCEPTED) {
            return message_layout;
        }
    }
    return NULL;
}

/* Any two words could pass for a header, and would then displace the real one. */
static bool names_roles(struct message_reader *message_reader, const struct layout_request *request,
                        struct text header, char delimiter)
{
    int roles = 0;
    bool is_split = header.length <= LINE_MAX_BYTES &&
                    csv_split(header, delimiter, &message_reader->row) == CSV_OK;
    for (int i = 0; is_split && i < message_reader->row.count; i++) {
        struct text cell = message_reader->row.fields[i];
        bool has_role = names_meaning(cell).role != ROLE_NONE;
        for (int role = 0; role < ROLE_WHERE && cell.length > 0; role++) {
            has_role |= names_match(cell, text_of(request->given.keys[role]));
        }
        roles += has_role;
    }
    return roles >= 2;
}

/* Takes the header off `text`, if it begins with one. */
static struct text take_heading(struct message_reader *message_reader,
                                const struct reading_settings *terms, struct text *text)
{
    const struct layout_request *request = terms->request;
    bool displaces_none = request->positions > 0 || terms->hello_hash != 0;
    struct layout layout;
    struct outline outline;
    if (!outline_find(request, *text, SAMPLE_SOCKET, &layout, &outline, &(struct error){0}) ||
        outline.header_rows == 0 || outline.heading.length > LINE_MAX_BYTES ||
        !((displaces_none && outline.records.length > 0) ||
          names_roles(message_reader, request, outline.header[0], (char)layout.delimiter))) {
        return text_of("");
    }
    *text = text_between(text_end(outline.heading), text_end(*text));
    return text_between(outline.heading.data, text_end(text_trim(outline.heading)));
}

static struct message_layout *detect(struct message_reader *message_reader,
                                     const struct reading_settings *terms, struct text heading,
                                     struct text record, struct error *err)
{
    struct buffer sample = {0};
    buffer_append_text(&sample, heading);
    buffer_append(&sample, "\n", heading.length > 0);
    buffer_append_text(&sample, record);
    buffer_append(&sample, "\n", format_is_text(terms->request->given.format));
    struct detection found;
    bool ok = session_detect(terms->request, buffer_text(&sample), SAMPLE_SOCKET, &found, err) ==
                  DETECT_DONE &&
              session_check_symbol(
                  &found, "give the source one, or begin with '" HELLO_WORD " symbol=NAME'", err);
    buffer_release(&found.warnings);
    buffer_release(&sample);
    return ok ? intern(message_reader, &found.layout, terms, err) : NULL;
}

static enum format format_of(const struct layout_request *request, struct text line)
{
    struct layout layout;
    struct outline outline;
    bool outlined =
        outline_find(request, line, SAMPLE_SOCKET, &layout, &outline, &(struct error){0});
    return outlined || layout.format != FORMAT_UNKNOWN ? (enum format)layout.format : FORMAT_CSV;
}

/* Goes by the first line that reads well, so that a bad one costs no other. If none does, any
 * layout will do that gives each line its own verdict. */
static struct message_layout *search(struct message_reader *message_reader,
                                     const struct reading_settings *terms, struct text heading,
                                     struct text text, struct error *err)
{
    bool stands_alone = terms->hello_hash != 0;
    struct message_layout *fallback = NULL;
    struct text line;
    *err = (struct error){0};
    for (int tries = 0; tries < GREETING_LINES_MAX && text_line(&text, &line);) {
        if (!layout_is_record(&terms->request->given, line)) {
            continue;
        }
        enum format format = format_of(terms->request, line);
        struct message_layout *standing = stands_alone ? NULL : message_reader->standing[format];
        struct message_layout *message_layout =
            standing != NULL
                ? standing
                : detect(message_reader, terms, format == FORMAT_CSV ? heading : text_of(""), line,
                         tries == 0 ? err : &(struct error){0});
        tries++;
        enum verdict verdict = message_layout == NULL
                                   ? VERDICT_REJECTED
                                   : try_first(message_reader, message_layout, line);
        if (verdict == VERDICT_ACCEPTED && standing == NULL && !stands_alone) {
            message_reader->standing[format] = message_layout;
            message_reader->changed = true;
        }
        if (verdict == VERDICT_ACCEPTED || (standing != NULL && verdict != VERDICT_REJECTED)) {
            return message_layout;
        }
        fallback = fallback != NULL ? fallback : message_layout;
    }
    return fallback;
}

static bool open_text(struct message_reader *message_reader, const struct reading_settings *terms,
                      struct message_records *out, struct error *err)
{
    text_skip(&out->records, BYTE_ORDER_MARK);
    out->message_layout = recall(message_reader, terms, out->records);
    if (out->message_layout != NULL) {
        return true;
    }
    struct text heading = take_heading(message_reader, terms, &out->records);
    if (terms->hello_hash == 0 && heading.length == 0) {
        heading = buffer_text(&message_reader->heading);
    } else if (terms->hello_hash == 0 &&
               !text_equal(heading, buffer_text(&message_reader->heading))) {
        buffer_clear(&message_reader->heading);
        buffer_append_text(&message_reader->heading, heading);
        message_reader->standing[FORMAT_CSV] = NULL;
        message_reader->changed = true;
    }
    out->message_layout = search(message_reader, terms, heading, out->records, err);
    return out->message_layout != NULL || err->kind == 0;
}

static bool open_binary(struct message_reader *message_reader, const struct reading_settings *terms,
                        struct message_records *out, struct error *err)
{
    struct text records = out->records;
    size_t record_bytes = format_spec(terms->request->given.format)->record_bytes;
    if (records.length % record_bytes != 0) {
        return error_set(err, ERROR_INPUT, "its %zu bytes are no whole number of %zu-byte records",
                         records.length, record_bytes);
    }
    out->message_layout =
        detect(message_reader, terms, text_of(""), (struct text){records.data, record_bytes}, err);
    return out->message_layout != NULL;
}

static bool greet(struct message_reader *message_reader, struct text hello, struct error *err)
{
    uint64_t hash = fingerprint_hash(hello) | 1;
    if (message_reader->greeted.hello_hash == hash) {
        return true;
    }
    message_reader->greeted.hello_hash = 0;
    options_release(&message_reader->hello_options);
    if (hello.length > LINE_MAX_BYTES) {
        return error_set(err, ERROR_INPUT, "the hello is longer than 64 KiB");
    }
    if (!hello_parse(hello, &message_reader->hello_options, err) ||
        !session_options(&message_reader->hello_options, message_reader->own.options,
                         &message_reader->hello_request, err)) {
        return false;
    }
    message_reader->greeted.hello_hash = hash;
    return true;
}

bool message_reader_open(struct message_reader *message_reader, struct text message,
                         struct message_records *out, struct error *err)
{
    const struct reading_settings *terms = &message_reader->own;
    struct text hello;
    *out = (struct message_records){.records = message};
    if (message.length > 0 && message.data[0] == '#' && text_line(&message, &hello) &&
        hello_is(hello)) {
        out->records = message;
        terms = &message_reader->greeted;
        if (!greet(message_reader, hello, err)) {
            return false;
        }
    }
    if (out->records.length == 0) {
        return true;
    }
    struct text text = out->records;
    transcoder_release(&message_reader->transcoder);
    message_reader->transcoder =
        session_transcoder(terms->request, options_text(terms->options, OPTION_ENCODING));
    if (!transcoder_push(&message_reader->transcoder, &text, true, err)) {
        return false;
    }
    out->records = text;
    return format_is_text(terms->request->given.format)
               ? open_text(message_reader, terms, out, err)
               : open_binary(message_reader, terms, out, err);
}

bool message_reader_check(const struct message_records *parcel, struct error *err)
{
    struct text rest = parcel->records;
    for (struct text line; parcel->message_layout != NULL && text_line(&rest, &line);) {
        if (line.length <= LINE_MAX_BYTES &&
            outline_is_other_header(&parcel->message_layout->layout, line)) {
            return error_set(err, ERROR_INPUT, "a second header puts the columns in another order");
        }
    }
    return true;
}
