/* Presets: named sets of reading options, as INI files. The user's own, NAME.ini in
 * $XDG_CONFIG_HOME/candled/presets or /etc/candled/presets, go before those built in. */
#pragma once

#include "config/options.h"

/* Adds what the preset of OPTION_PRESET, if any, says and the options do not. */
MUST_USE bool preset_apply(struct options *options, struct error *err);

/* Appends "a, b, c": all presets, or those that fit a file's first lines if `sample` is not absent.
 */
void preset_list(struct text sample, struct buffer *names);
