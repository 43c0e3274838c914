/* Presets: named sets of reading options, as INI files. The user's own, NAME.ini in
 * $XDG_CONFIG_HOME/candled/presets or /etc/candled/presets, go before those built in. */
#pragma once

#include "config/options.h"
#include "format/layout.h"

/* Adds what the preset of OPTION_PRESET, if any, says and the options do not. */
MUST_USE bool preset_apply(struct options *options, struct error *err);

/* Appends "a, b, c": all presets or, if `sample` is not absent, those that fit its first lines and
 * name its columns. */
void preset_list(struct text sample, struct buffer *names);

/* Keeps a layout's venues apart if a preset that fits the sample does, since mixing them is never
 * right for that vendor. */
void preset_settle_venues(struct text sample, struct layout *layout);
