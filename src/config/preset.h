/* Presets: named sets of reading options, as INI files. A user's NAME.ini in
 * $XDG_CONFIG_HOME/candled/presets or /etc/candled/presets overrides a built-in preset. */
#pragma once

#include "config/options.h"
#include "format/layout.h"

/* Fills in unset options from the preset that OPTION_PRESET names, if any. */
MUST_USE bool preset_apply(struct options *options, struct error *err);

#define PRESET_NAME_BYTES 256

/* Finds the presets whose `fits` matches one of the lines, and appends their names as "a, b, c".
 * Returns how many there are. Only presets for `format` are tried, and only those that do not say
 * what the columns are unless `may_set_columns`. `file_name` is empty for a source with none. */
int preset_find_fitting(const char *file_name, struct text lines, enum format format,
                        bool may_set_columns, struct buffer *names);

/* Fills in unset options from a preset that fits the input. OPTION_FROM_PRESET gets no name, so
 * that a stream counts as having the same options with it and without it. */
MUST_USE bool preset_apply_fitting(const char *name, struct options *options, struct error *err);

/* Removes what a client took from a fitting preset, where the daemon's `inherited` options would
 * have kept that preset from applying or would have overridden it. */
void preset_yield(struct options *options, const struct options *inherited);

/* Whether the options say what the columns or the format are. */
bool preset_is_overridden(const struct options *options);
