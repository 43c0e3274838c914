/* Presets: named sets of reading options, as INI files. A user's NAME.ini in
 * $XDG_CONFIG_HOME/candled/presets or /etc/candled/presets overrides a built-in preset. */
#pragma once

#include "config/options.h"
#include "format/layout.h"

/* Fills in unset options from the preset that OPTION_PRESET names, if any. */
MUST_USE bool preset_apply(struct options *options, struct error *err);

/* Appends preset names as "a, b, c". If `sample` is present, lists only those that match its first
 * lines and set `columns`. */
void preset_list(struct text sample, struct buffer *names);

/* The same for many samples, for which the presets are read and compiled only once. */
struct preset_matcher;
struct preset_matcher *preset_matcher_create(void);
void preset_matcher_destroy(struct preset_matcher *matcher);
void preset_matcher_list(const struct preset_matcher *matcher, struct text sample,
                         struct buffer *names);

/* Sets `venues_apart` if the sample matches a preset that has venues = apart. That vendor's venues
 * must never be mixed, even if the user did not ask for the preset. */
void preset_settle_venues(struct text sample, struct layout *layout);
