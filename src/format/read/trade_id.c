#include "format/read/trade_id.h"

#include "format/read/csv.h"
#include "format/read/number.h"
#include "model/fingerprint.h"

/* Data frames write 17 as 17.0, which is exact below 2^53. */
static bool parse_integer(struct text text, enum decimal_mark mark, int64_t *id)
{
    struct number number;
    if (text.length > 0 && is_digit(text.data[0]) && text_to_integer(text, id)) {
        return *id <= ID_MAX;
    }
    if (!number_parse(text, mark, &number) || number.negative || number.scientific ||
        number.abbreviated || !number_to_integer(&number, 0, id)) {
        return false;
    }
    return (uint64_t)*id < EXACT_DOUBLE_MAX && number_to_double(&number) == (double)*id;
}

/* Such as 1.2E+11 or 9007199254740992.0. A hexadecimal 12e45 is not. */
static bool is_rounded(struct text text)
{
    struct number number;
    bool has_mark = memchr(text.data, '.', text.length) != NULL ||
                    memchr(text.data, ',', text.length) != NULL ||
                    memchr(text.data, '+', text.length) != NULL;
    return has_mark &&
           (number_parse(text, MARK_POINT, &number) || number_parse(text, MARK_COMMA, &number)) &&
           (number.scientific || text_drop(&text, ".0") || text_drop(&text, ",0"));
}

/* No value and 0 are the same facility, however they were saved. */
static uint64_t hash_code(const struct layout *layout, struct text code)
{
    int64_t number = 0;
    bool is_number = number_is_missing(code) ||
                     (is_digit(code.data[0]) &&
                      parse_integer(code, (enum decimal_mark)layout->decimal_mark, &number));
    return is_number ? (uint64_t)number : fingerprint_hash(code);
}

struct text trade_id_venue_name(const struct layout *layout, const struct fields *fields)
{
    struct text name = fields->of[ROLE_VENUE].data == NULL ? text_of("") : fields->of[ROLE_VENUE];
    text_skip(&name, layout->venue_after);
    return name;
}

struct trade_id trade_id_numbering(const struct layout *layout, const struct fields *fields)
{
    struct trade_id id = {.kind = (enum id_kind)layout->id_kind};
    if (fields->of[ROLE_ID_KIND].length > 0) {
        id.kind = id_kind_parse(fields->of[ROLE_ID_KIND]);
    }
    if (layout_numbers_by_venue(layout)) {
        uint64_t exchange = hash_code(layout, trade_id_venue_name(layout, fields));
        uint64_t facility = hash_code(layout, fields->of[ROLE_FACILITY]);
        id.venue = (int64_t)((exchange + facility * UINT64_C(0x9e3779b97f4a7c15)) % INT64_MAX) + 1;
    }
    return id;
}

const char *trade_id_read(const struct layout *layout, const struct fields *fields,
                          struct trade_id *out)
{
    struct text text = fields->of[ROLE_ID];
    *out = trade_id_numbering(layout, fields);
    if (parse_integer(text, (enum decimal_mark)layout->decimal_mark, &out->number)) {
        return NULL;
    }
    out->number = id_of_text(text);
    return is_rounded(text) ? "has been rounded, as by a spreadsheet, and cannot tell trades apart"
                            : NULL;
}

static bool find_common(const struct layout *layout, struct text lines, enum role role,
                        struct fields *out)
{
    struct text common = {0};
    for (struct text line; layout_has(layout, role) && text_line(&lines, &line);) {
        struct text field = csv_plain_field(line, (char)layout->delimiter, layout->column[role]);
        if (field.data == NULL || (common.data != NULL && !text_equal(field, common))) {
            return false;
        }
        common = field;
    }
    out->of[role] = common.data == NULL ? common : text_trim(common);
    return true;
}

bool trade_id_find_common_venue(const struct layout *layout, struct text lines, struct fields *out)
{
    *out = (struct fields){0};
    return find_common(layout, lines, ROLE_VENUE, out) &&
           find_common(layout, lines, ROLE_FACILITY, out);
}
