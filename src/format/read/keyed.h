/* The formats whose records name their own values: JSON lines and InfluxDB line protocol. */
#pragma once

#include "format/layout.h"

/* Line protocol's two parts that have no key of their own. */
#define KEY_MEASUREMENT "_measurement"
#define KEY_TIMESTAMP "_time"

/* Receives each value of a record. The key lasts for the call, and the value until the next record
 * is parsed. Nested JSON keys are joined by dots, as in data.p or result.0.price; null is empty.
 * A value with no escape points into the line. */
struct keyed_sink {
    void (*take)(void *context, struct text key, struct text value);
    void *context;
};

struct json_parser;

struct json_parser *json_parser_create(void);
void json_parser_destroy(struct json_parser *parser);

/* Each parses a line of at most LINE_MAX_BYTES, and returns NULL or why it is malformed. */
const char *json_parse(struct json_parser *parser, struct text line, struct keyed_sink sink);
const char *line_protocol_parse(struct text line, char spare[LINE_MAX_BYTES],
                                struct keyed_sink sink);

/* Whether line_protocol_parse() would accept it. */
bool line_protocol_is_valid(struct text line, char spare[LINE_MAX_BYTES]);
