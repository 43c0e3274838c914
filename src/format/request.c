#include "format/request.h"

struct layout_request request_default(void)
{
    return (struct layout_request){.given = layout_default()};
}

static bool set_column(struct layout_request *request, struct text item, struct error *err)
{
    struct text word = {0};
    text_split(&item, '=', &word);
    word = text_trim(word);
    bool by_name = item.data != NULL;
    request->named |= by_name;
    request->positions += !by_name;
    if (request->named && request->positions > 0) {
        return error_set(err, ERROR_CONFIG, "give all roles by position or all by name");
    }
    if (request->positions > FIELDS_MAX) {
        return error_set(err, ERROR_CONFIG, "more than %d columns", FIELDS_MAX);
    }
    if (!by_name && (word.length == 0 || text_is(word, "-"))) {
        return true;
    }
    enum role role = role_parse(word);
    struct layout *given = &request->given;
    if (role == ROLE_NONE) {
        return error_set(err, ERROR_CONFIG, "'%s' is not a role: use -, volume or one of %s",
                         SHOWN(word), ROLE_NAMES);
    }
    if (given->column[role] >= 0 || given->keys[role][0] != '\0') {
        return error_set(err, ERROR_CONFIG, "the role '%s' is given twice", SHOWN(word));
    }
    if (!by_name) {
        given->column[role] = request->positions - 1;
        return true;
    }
    item = text_trim(item);
    return (item.length > 0 && text_copy(item, given->keys[role], KEYS_BYTES)) ||
           error_set(err, ERROR_CONFIG, "the name for '%s' is empty or too long", SHOWN(word));
}

bool request_set_columns(struct layout_request *request, struct text columns, struct error *err)
{
    for (struct text item; text_split(&columns, ',', &item);) {
        if (!set_column(request, item, err)) {
            return false;
        }
    }
    return true;
}

bool request_add_where(struct layout_request *request, struct text condition, struct error *err)
{
    struct layout *given = &request->given;
    int at = 0;
    while (at < WHERE_MAX && given->keys[ROLE_WHERE + at][0] != '\0') {
        at++;
    }
    if (at == WHERE_MAX) {
        return error_set(err, ERROR_CONFIG, "more than %d conditions", WHERE_MAX);
    }
    struct text values = condition;
    struct text column = {0};
    text_split(&values, '=', &column);
    column = text_trim(column);
    if (values.data == NULL || column.length == 0 ||
        !text_copy(column, given->keys[ROLE_WHERE + at], KEYS_BYTES) ||
        !text_copy(values, given->wanted[at], KEYS_BYTES)) {
        return error_set(err, ERROR_CONFIG, "'%s' is not like COLUMN=a,b", SHOWN(condition));
    }
    return true;
}
