#include "ingest/correct.h"

#include <math.h>

#include "format/read/trade_id.h"
#include "ingest/correct_report.h"

struct correction_job {
    const struct correction_request *request;
    struct correction_result *result;
};

static bool parse_number(const struct options *options, enum option_id id, bool *is_given,
                         struct number *out, struct error *err)
{
    const char *text = options_text(options, id);
    *is_given = text != NULL;
    return text == NULL || (number_parse(text_of(text), MARK_UNKNOWN, out) && !out->abbreviated) ||
           error_set(err, ERROR_CONFIG, "%s: '%s' is not a number like 97000.5",
                     option_specs[id].name, SHOWN(text_of(text)));
}

static bool parse_values(const struct options *options, enum option_id price_id,
                         enum option_id size_id, struct new_values *out, struct error *err)
{
    struct number price = {0}, size = {0};
    if (!parse_number(options, price_id, &out->has_price, &price, err) ||
        !parse_number(options, size_id, &out->has_size, &size, err)) {
        return false;
    }
    out->values.price = number_to_double(&price);
    if (!(fabs(out->values.price) < PRICE_LIMIT)) {
        return error_set(err, ERROR_CONFIG, "%s: it is too large", option_specs[price_id].name);
    }
    return (!(size.negative && size.count > 0) && number_to_volume(&size, &out->values.size)) ||
           error_set(err, ERROR_CONFIG, "%s: it is negative, or 2^63 units or more",
                     option_specs[size_id].name);
}

/* The time that one step of its last digit stands for. */
static int64_t precision_ns(const char *text, const struct stamp *stamp)
{
    const char *colon = strchr(text, ':');
    const char *mark = strpbrk(colon != NULL ? colon : text, ".,");
    bool has_seconds = colon == NULL || (strlen(colon) > 3 && colon[3] == ':');
    int digits = (stamp->counted ? stamp->unit_digits : 9) -
                 (mark == NULL ? 0 : (int)strspn(mark + 1, "0123456789"));
    int64_t unit_ns = has_seconds ? 1 : 60;
    while (digits-- > 0) {
        unit_ns *= 10;
    }
    return unit_ns;
}

static bool parse_time(const char *text, const char *day, struct trade_choice *out,
                       struct error *err)
{
    struct stamp_style style = stamp_style_default();
    struct stamp stamp;
    if (stamp_parse(&style, MARK_POINT, (struct text){0}, text_of(text), &stamp) != STAMP_OK) {
        if (day == NULL ||
            stamp_parse(&style, MARK_POINT, text_of(day), text_of(text), &stamp) != STAMP_OK) {
            return error_set(
                err, ERROR_CONFIG,
                "time: '%s' is not like 2025-01-06T14:30:07.25Z, or 14:30:07 with --day",
                SHOWN(text_of(text)));
        }
        out->day = ANY_DAY; /* It was the date of the clock. */
    }
    if (stamp.kind == STAMP_DATE) {
        out->day = (int32_t)floor_div(stamp.written_ns, DAY_NS);
        return true;
    }
    out->times_are_local = stamp.kind == STAMP_LOCAL;
    int64_t from_ns = stamp.written_ns - (out->times_are_local ? 0 : stamp.offset_s * SECOND_NS);
    out->times = (struct time_range){from_ns, from_ns + precision_ns(text, &stamp) - 1};
    return true;
}

static bool parse_day(const char *text, int32_t *day, struct error *err)
{
    return (date_parse(text_of(text), day) && *day >= DATE_FIRST && *day <= DATE_LAST) ||
           error_set(err, ERROR_CONFIG, "day: '%s' is not a date like 2025-01-06",
                     SHOWN(text_of(text)));
}

static int64_t parse_id(struct text text)
{
    struct layout layout = layout_default();
    struct trade_id id = {NO_ID};
    if (text.data != NULL) {
        (void)trade_id_read(&layout, &(struct fields){.of[ROLE_ID] = text}, &id);
    }
    return id.number;
}

static bool parse_choice(const struct options *options, unsigned place, struct trade_choice *out,
                         struct error *err)
{
    const char *time = options_text(options, OPTION_TRADE_TIME);
    const char *day = options_text(options, OPTION_TRADE_DAY);
    out->id_text = text_of(options_text(options, OPTION_TRADE_ID));
    out->id = parse_id(out->id_text);
    out->venue = text_of(options_text(options, OPTION_TRADE_VENUE));
    out->nth = options_number(options, OPTION_NTH);
    if (out->id == NO_ID && time == NULL && day == NULL) {
        return error_set(err, ERROR_CONFIG, "say which trade, with --id, --time or --day");
    }
    bool cancels = place == IN_CANCEL;
    return (day == NULL || parse_day(day, &out->day, err)) &&
           (time == NULL || parse_time(time, day, out, err)) &&
           parse_values(options, cancels ? OPTION_TRADE_PRICE : OPTION_OLD_PRICE,
                        cancels ? OPTION_TRADE_SIZE : OPTION_OLD_SIZE, &out->values, err);
}

bool correct_parse(const struct options *options, unsigned place, const char *symbol,
                   struct correction_request *out, struct error *err)
{
    *out = (struct correction_request){
        .action = place == IN_CORRECT                  ? ACTION_CORRECT
                  : options_flag(options, OPTION_UNDO) ? ACTION_RESTORE
                                                       : ACTION_CANCEL,
        .choice = {text_of(symbol), .day = ANY_DAY, .times = ALL_TIMES},
        .is_dry_run = options_flag(options, OPTION_DRY_RUN),
    };
    if (out->choice.symbol.length == 0 || !text_is_printable(out->choice.symbol)) {
        return error_set(err, ERROR_CONFIG, "the symbol is missing, or is not printable text");
    }
    return parse_choice(options, place, &out->choice, err) &&
           parse_values(options, OPTION_NEW_PRICE, OPTION_NEW_SIZE, &out->given, err) &&
           (place == IN_CANCEL || out->given.has_price || out->given.has_size ||
            error_set(err, ERROR_CONFIG, "give the trade's new --price or --size"));
}

static bool run_job(struct store *store, void *context, struct error *err)
{
    const struct correction_job *job = context;
    return store_correct(store, job->request, job->result, err);
}

bool correct_run(struct pipeline *pipeline, const struct correction_request *request,
                 struct correction_result *out, struct error *err)
{
    struct correction_job job = {request, out};
    out->match_count = 0;
    return request->action == ACTION_RESTORE ? pipeline_run_on_ids(pipeline, run_job, &job, err)
                                             : pipeline_run(pipeline, run_job, &job, err);
}

/* Some flags have the names of other options, so they travel as the items of OPTION_TRADE. */
bool correct_pack(const struct options *flags, unsigned place, const char *symbol,
                  struct options *out, struct error *err)
{
    bool ok =
        options_set(out, place == IN_CANCEL ? OPTION_CANCEL : OPTION_CORRECT, text_of(symbol), err);
    for (enum option_id id = 0; ok && id < OPTION_COUNT; id++) {
        if ((option_specs[id].places & place) != 0 && options_text(flags, id) != NULL) {
            struct buffer item = {0};
            buffer_printf(&item, "%s=%s", option_specs[id].name, options_text(flags, id));
            ok = options_set(out, OPTION_TRADE, buffer_text(&item), err);
            buffer_release(&item);
        }
    }
    return ok;
}

static bool unpack(struct text items, unsigned place, struct options *out, struct error *err)
{
    bool ok = true;
    for (struct text item, name; ok && text_split(&items, '\n', &item);) {
        enum option_id id;
        text_split(&item, '=', &name);
        ok = option_find(name, place, &id, err) && options_set(out, id, item, err);
    }
    return ok;
}

bool correct_is_packed(const struct options *options)
{
    return options_text(options, OPTION_CANCEL) != NULL ||
           options_text(options, OPTION_CORRECT) != NULL;
}

static bool run_and_report(struct pipeline *pipeline, const struct correction_request *request,
                           bool as_json, const struct import_client *client, struct error *err)
{
    struct correction_result result;
    struct buffer out = {0};
    bool ok = correct_run(pipeline, request, &result, err);
    (as_json ? correct_report_json : correct_report_text)(request, &result, ok ? NULL : err, &out);
    if (out.length > 0) {
        client->say(client->context, CHANNEL_OUTPUT, buffer_text(&out));
    }
    buffer_release(&out);
    return ok;
}

bool correct_run_packed(struct pipeline *pipeline, const struct options *options,
                        const struct import_client *client, struct error *err)
{
    const char *cancelled = options_text(options, OPTION_CANCEL);
    const char *symbol = cancelled != NULL ? cancelled : options_text(options, OPTION_CORRECT);
    unsigned place = cancelled != NULL ? IN_CANCEL : IN_CORRECT;
    struct options flags = {0};
    struct correction_request request;
    bool ok = unpack(text_of(options_text(options, OPTION_TRADE)), place, &flags, err) &&
              correct_parse(&flags, place, symbol, &request, err);
    request.source = "command";
    request.stop = client->stop;
    ok = ok && run_and_report(pipeline, &request, options_choice(&flags, OPTION_REPORT, 0) == 1,
                              client, err);
    options_release(&flags);
    return ok;
}
