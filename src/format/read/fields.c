#include "format/read/fields.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/read/csv.h"
#include "format/read/keyed.h"

#define KEY_SLOTS 512

struct role_key {
    struct text name; /* Absent in a free slot. */
    int role;
    int rank; /* Position among the role's alternative keys. The lowest one present wins. */
};

struct splitter {
    const struct layout *layout;
    struct csv_row row;
    struct json_parser *json;
    struct role_key keys[KEY_SLOTS];
    size_t key_count;
    struct fields *fields;
    int ranks[ROLE_COUNT];
    char fault[96];
};

struct splitter *splitter_create(void)
{
    struct splitter *splitter = memory_new(1, sizeof *splitter);
    splitter->json = json_parser_create();
    return splitter;
}

void splitter_destroy(struct splitter *splitter)
{
    if (splitter != NULL) {
        json_parser_destroy(splitter->json);
        free(splitter);
    }
}

static size_t hash_key(struct text name)
{
    return name.length * 67 + (size_t)(uint8_t)name.data[0] * 13 +
           (size_t)(uint8_t)name.data[name.length - 1] * 3;
}

static void add_key(struct splitter *splitter, struct role_key key)
{
    if (key.name.length > 0 && splitter->key_count < KEY_SLOTS - 1) {
        size_t at = hash_key(key.name);
        while (splitter->keys[at % KEY_SLOTS].name.data != NULL) {
            at++;
        }
        splitter->keys[at % KEY_SLOTS] = key;
        splitter->key_count++;
    }
}

void splitter_use(struct splitter *splitter, const struct layout *layout)
{
    splitter->layout = layout;
    if (layout->format != FORMAT_JSON && layout->format != FORMAT_LINE) {
        return;
    }
    memset(splitter->keys, 0, sizeof splitter->keys);
    splitter->key_count = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct text rest = text_of(layout->keys[role]);
        struct text name;
        for (int rank = 0; text_split(&rest, '|', &name); rank++) {
            add_key(splitter, (struct role_key){name, role, rank});
        }
    }
}

static void on_value(void *context, struct text name, struct text value)
{
    struct splitter *splitter = context;
    if (name.length == 0) {
        return;
    }
    for (size_t at = hash_key(name); splitter->keys[at % KEY_SLOTS].name.data != NULL; at++) {
        const struct role_key *key = &splitter->keys[at % KEY_SLOTS];
        struct text *field = &splitter->fields->of[key->role];
        if (text_equal(key->name, name) &&
            (field->data == NULL || key->rank < splitter->ranks[key->role])) {
            *field = text_trim(value);
            splitter->ranks[key->role] = key->rank;
        }
    }
}

static const char *split_csv(struct splitter *splitter, struct text line, struct fields *out)
{
    const struct layout *layout = splitter->layout;
    struct csv_row *row = &splitter->row;
    const char *fault = csv_split(line, (char)layout->delimiter, row);
    if (fault != NULL) {
        return fault;
    }
    while (row->count > layout->fields && row->fields[row->count - 1].length == 0) {
        row->count--;
    }
    /* With a field too many or too few, the others may have shifted. */
    if (row->count > layout->fields || row->count < layout->fields_min) {
        snprintf(splitter->fault, sizeof splitter->fault, "%d field%s where %d are expected",
                 row->count, row->count == 1 ? "" : "s", layout->fields);
        return splitter->fault;
    }
    for (int role = 0; role < ROLE_COUNT; role++) {
        int column = layout->column[role];
        out->of[role] = column < 0            ? (struct text){0}
                        : column < row->count ? row->fields[column]
                                              : text_of("");
    }
    return NULL;
}

const char *splitter_split(struct splitter *splitter, struct text line, struct fields *out)
{
    if (line.length > LINE_MAX_BYTES) {
        return "the line is longer than 64 KiB";
    }
    if (splitter->layout->format == FORMAT_CSV) {
        return split_csv(splitter, line, out);
    }
    *out = (struct fields){0};
    splitter->fields = out;
    struct keyed_sink sink = {on_value, splitter};
    return splitter->layout->format == FORMAT_JSON
               ? json_parse(splitter->json, line, sink)
               : line_protocol_parse(line, splitter->row.unquoted, sink);
}
