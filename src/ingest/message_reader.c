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

struct terms {
    const struct options *options;
    const struct request *request;
    uint64_t hello_hash; /* 0 without a hello. */
};

struct decoder {
    struct terms own, greeted;
    struct options hello_options;
    struct request hello_request;

    struct known {
        struct manner *manner;
        uint64_t hello_hash, layout_hash;
    } * known;
    size_t count, capacity;
    struct manner *standing[FORMAT_COUNT];
    struct buffer heading; /* The last header. */
    bool changed;

    struct reader *reader; /* For trials. */
    const struct manner *on_trial;
    int64_t trial_ns;
    struct symbols symbols;
    struct market *utc;
    struct csv_row row;
    struct transcoder transcoder; /* Of the last message. */
    struct buffer scratch;
};

static struct manner *intern(struct decoder *decoder, const struct layout *layout,
                             const struct terms *terms, struct error *err)
{
    uint64_t hello_hash = terms->hello_hash;
    buffer_clear(&decoder->scratch);
    layout_save(layout, &decoder->scratch);
    struct known wanted = {NULL, hello_hash, fingerprint_hash(buffer_text(&decoder->scratch))};
    for (const struct known *known = decoder->known; known < decoder->known + decoder->count;
         known++) {
        if (known->hello_hash == hello_hash && known->layout_hash == wanted.layout_hash) {
            return known->manner;
        }
    }
    struct zone *zone;
    if (!layout_load_zone(layout, &zone, err)) {
        return NULL;
    }
    wanted.manner = memory_new(1, sizeof *wanted.manner);
    wanted.manner->layout = *layout;
    wanted.manner->input_zone = zone;
    wanted.manner->dedup = terms->request->dedup;
    RESERVE(decoder->known, decoder->capacity, decoder->count + 1);
    decoder->known[decoder->count++] = wanted;
    return wanted.manner;
}

struct decoder *decoder_create(const struct options *options, const struct request *request,
                               struct text standing, bool same_options)
{
    struct decoder *decoder = memory_new(1, sizeof *decoder);
    decoder->own = (struct terms){options, request};
    decoder->greeted = (struct terms){&decoder->hello_options, &decoder->hello_request};
    decoder->reader = reader_create();
    decoder->utc = market_create_utc();
    decoder->changed = true;
    RESERVE(decoder->known, decoder->capacity, 1);
    struct text part;
    for (size_t i = 0; i < COUNT_OF(saved_formats) && text_split(&standing, PART_END, &part); i++) {
        if (same_options && part.length > 0) {
            struct layout layout;
            layout_load(part, &layout);
            decoder->standing[saved_formats[i]] =
                intern(decoder, &layout, &decoder->own, &(struct error){0});
        }
    }
    if (standing.length > 0) {
        buffer_append_text(&decoder->heading, standing);
    }
    return decoder;
}

void decoder_save(struct decoder *decoder, struct buffer *out)
{
    if (!decoder->changed) {
        return;
    }
    decoder->changed = false;
    buffer_clear(out);
    for (size_t i = 0; i < COUNT_OF(saved_formats); i++) {
        if (decoder->standing[saved_formats[i]] != NULL) {
            layout_save(&decoder->standing[saved_formats[i]]->layout, out);
        }
        buffer_printf(out, "%c", PART_END);
    }
    buffer_append_text(out, buffer_text(&decoder->heading));
}

bool decoder_is_full(const struct decoder *decoder)
{
    return decoder->count >= MANNERS_MAX;
}

void decoder_forget(struct decoder *decoder)
{
    size_t kept = 0;
    for (size_t i = 0; i < decoder->count; i++) {
        struct manner *manner = decoder->known[i].manner;
        if (decoder->standing[manner->layout.format] == manner) {
            decoder->known[kept++] = decoder->known[i];
        } else {
            zone_destroy(manner->input_zone);
            free(manner);
        }
    }
    decoder->count = kept;
    decoder->on_trial = NULL;
}

void decoder_destroy(struct decoder *decoder)
{
    memset(decoder->standing, 0, sizeof decoder->standing);
    decoder_forget(decoder);
    free(decoder->known);
    options_release(&decoder->hello_options);
    reader_destroy(decoder->reader);
    symbols_release(&decoder->symbols);
    market_destroy(decoder->utc);
    buffer_release(&decoder->heading);
    transcoder_release(&decoder->transcoder);
    buffer_release(&decoder->scratch);
    free(decoder);
}

static const struct market *find_any_market(const void *market, struct text symbol)
{
    (void)symbol;
    return market;
}

/* The verdict on the first record, or VERDICT_COUNT if there is none. */
static enum verdict try_first(struct decoder *decoder, const struct manner *manner,
                              struct text records)
{
    int64_t now_ns = clock_wall_ns();
    if (decoder->on_trial != manner || decoder->symbols.count > TRIAL_SYMBOLS_MAX ||
        now_ns - decoder->trial_ns > SECOND_NS) {
        decoder->on_trial = manner;
        decoder->trial_ns = now_ns;
        symbols_clear(&decoder->symbols);
        reader_begin(decoder->reader,
                     &(struct reader_setting){&manner->layout, manner->input_zone, now_ns, true,
                                              find_any_market, decoder->utc},
                     &decoder->symbols);
    }
    struct reading reading;
    for (struct text line; text_line(&records, &line);) {
        if (reader_read(decoder->reader, line, &reading)) {
            return reading.verdict;
        }
    }
    return VERDICT_COUNT;
}

/* The usual case, which needs no detection. */
static struct manner *recall(struct decoder *decoder, const struct terms *terms, struct text text)
{
    for (int format = 0; terms->hello_hash == 0 && format < FORMAT_COUNT; format++) {
        struct manner *manner = decoder->standing[format];
        if (manner != NULL && try_first(decoder, manner, text) == VERDICT_ACCEPTED) {
            return manner;
        }
    }
    struct text first = text_of("");
    text_line(&(struct text){text.data, text.length}, &first);
    for (size_t i = 0; terms->hello_hash != 0 && i < decoder->count; i++) {
        struct manner *manner = decoder->known[i].manner;
        const struct layout *layout = &manner->layout;
        if (decoder->known[i].hello_hash == terms->hello_hash &&
            (layout->headers[0] == 0 || !layout_is_record(layout, first)) &&
            try_first(decoder, manner, text) == VERDICT_ACCEPTED) {
            return manner;
        }
    }
    return NULL;
}

/* Any two words could pass for a header, and would then displace the real one. */
static bool names_roles(struct decoder *decoder, const struct request *request, struct text header,
                        char delimiter)
{
    int roles = 0;
    bool is_split =
        header.length <= LINE_MAX_BYTES && csv_split(header, delimiter, &decoder->row) == CSV_OK;
    for (int i = 0; is_split && i < decoder->row.count; i++) {
        struct text cell = decoder->row.fields[i];
        bool has_role = names_meaning(cell).role != ROLE_NONE;
        for (int role = 0; role < ROLE_WHERE && cell.length > 0; role++) {
            has_role |= names_match(cell, text_of(request->given.keys[role]));
        }
        roles += has_role;
    }
    return roles >= 2;
}

/* Takes the header off `text`, if it begins with one. */
static struct text take_heading(struct decoder *decoder, const struct terms *terms,
                                struct text *text)
{
    const struct request *request = terms->request;
    bool displaces_none = request->positions > 0 || terms->hello_hash != 0;
    struct layout layout;
    struct outline outline;
    if (!outline_find(request, *text, SAMPLE_SOCKET, &layout, &outline, &(struct error){0}) ||
        outline.header_rows == 0 || outline.heading.length > LINE_MAX_BYTES ||
        !((displaces_none && outline.records.length > 0) ||
          names_roles(decoder, request, outline.header[0], (char)layout.delimiter))) {
        return text_of("");
    }
    *text = text_between(text_end(outline.heading), text_end(*text));
    return text_between(outline.heading.data, text_end(text_trim(outline.heading)));
}

static struct manner *detect(struct decoder *decoder, const struct terms *terms,
                             struct text heading, struct text record, struct error *err)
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
    return ok ? intern(decoder, &found.layout, terms, err) : NULL;
}

static enum format format_of(const struct request *request, struct text line)
{
    struct layout layout;
    struct outline outline;
    bool outlined =
        outline_find(request, line, SAMPLE_SOCKET, &layout, &outline, &(struct error){0});
    return outlined || layout.format != FORMAT_UNKNOWN ? (enum format)layout.format : FORMAT_CSV;
}

/* Goes by the first line that reads well, so that a bad one costs no other. If none does, any
 * layout will do that gives each line its own verdict. */
static struct manner *search(struct decoder *decoder, const struct terms *terms,
                             struct text heading, struct text text, struct error *err)
{
    bool stands_alone = terms->hello_hash != 0;
    struct manner *fallback = NULL;
    struct text line;
    *err = (struct error){0};
    for (int tries = 0; tries < GREETING_LINES_MAX && text_line(&text, &line);) {
        if (!layout_is_record(&terms->request->given, line)) {
            continue;
        }
        enum format format = format_of(terms->request, line);
        struct manner *standing = stands_alone ? NULL : decoder->standing[format];
        struct manner *manner =
            standing != NULL ? standing
                             : detect(decoder, terms, format == FORMAT_CSV ? heading : text_of(""),
                                      line, tries == 0 ? err : &(struct error){0});
        tries++;
        enum verdict verdict = manner == NULL ? VERDICT_REJECTED : try_first(decoder, manner, line);
        if (verdict == VERDICT_ACCEPTED && standing == NULL && !stands_alone) {
            decoder->standing[format] = manner;
            decoder->changed = true;
        }
        if (verdict == VERDICT_ACCEPTED || (standing != NULL && verdict != VERDICT_REJECTED)) {
            return manner;
        }
        fallback = fallback != NULL ? fallback : manner;
    }
    return fallback;
}

static bool open_text(struct decoder *decoder, const struct terms *terms, struct parcel *out,
                      struct error *err)
{
    text_skip(&out->records, BYTE_ORDER_MARK);
    out->manner = recall(decoder, terms, out->records);
    if (out->manner != NULL) {
        return true;
    }
    struct text heading = take_heading(decoder, terms, &out->records);
    if (terms->hello_hash == 0 && heading.length == 0) {
        heading = buffer_text(&decoder->heading);
    } else if (terms->hello_hash == 0 && !text_equal(heading, buffer_text(&decoder->heading))) {
        buffer_clear(&decoder->heading);
        buffer_append_text(&decoder->heading, heading);
        decoder->standing[FORMAT_CSV] = NULL;
        decoder->changed = true;
    }
    out->manner = search(decoder, terms, heading, out->records, err);
    return out->manner != NULL || err->kind == 0;
}

static bool open_binary(struct decoder *decoder, const struct terms *terms, struct parcel *out,
                        struct error *err)
{
    struct text records = out->records;
    size_t record_bytes = format_spec(terms->request->given.format)->record_bytes;
    if (records.length % record_bytes != 0) {
        return error_set(err, ERROR_INPUT, "its %zu bytes are no whole number of %zu-byte records",
                         records.length, record_bytes);
    }
    out->manner =
        detect(decoder, terms, text_of(""), (struct text){records.data, record_bytes}, err);
    return out->manner != NULL;
}

static bool greet(struct decoder *decoder, struct text hello, struct error *err)
{
    uint64_t hash = fingerprint_hash(hello) | 1;
    if (decoder->greeted.hello_hash == hash) {
        return true;
    }
    decoder->greeted.hello_hash = 0;
    options_release(&decoder->hello_options);
    if (hello.length > LINE_MAX_BYTES) {
        return error_set(err, ERROR_INPUT, "the hello is longer than 64 KiB");
    }
    if (!hello_parse(hello, &decoder->hello_options, err) ||
        !session_options(&decoder->hello_options, decoder->own.options, &decoder->hello_request,
                         err)) {
        return false;
    }
    decoder->greeted.hello_hash = hash;
    return true;
}

bool decoder_open(struct decoder *decoder, struct text message, struct parcel *out,
                  struct error *err)
{
    const struct terms *terms = &decoder->own;
    struct text hello;
    *out = (struct parcel){.records = message};
    if (message.length > 0 && message.data[0] == '#' && text_line(&message, &hello) &&
        hello_is(hello)) {
        out->records = message;
        terms = &decoder->greeted;
        if (!greet(decoder, hello, err)) {
            return false;
        }
    }
    if (out->records.length == 0) {
        return true;
    }
    struct text text = out->records;
    transcoder_release(&decoder->transcoder);
    decoder->transcoder =
        session_transcoder(terms->request, options_text(terms->options, OPTION_ENCODING));
    if (!transcoder_push(&decoder->transcoder, &text, true, err)) {
        return false;
    }
    out->records = text;
    return format_is_text(terms->request->given.format) ? open_text(decoder, terms, out, err)
                                                        : open_binary(decoder, terms, out, err);
}

bool decoder_check(const struct parcel *parcel, struct error *err)
{
    struct text rest = parcel->records;
    for (struct text line; parcel->manner != NULL && text_line(&rest, &line);) {
        if (line.length <= LINE_MAX_BYTES &&
            outline_is_other_header(&parcel->manner->layout, line)) {
            return error_set(err, ERROR_INPUT, "a second header puts the columns in another order");
        }
    }
    return true;
}
