/* What a column's or key's name means, whatever its case and decoration. */
#pragma once

#include "format/layout.h"

enum name_note {
    NOTE_NONE,
    NOTE_UTC,          /* A time that is said to be in UTC. */
    NOTE_OTHER_ZONE,   /* A time with some other zone's abbreviation. */
    NOTE_TICK_VOLUME,  /* A count of ticks, which stands in for a volume that is all zero. */
    NOTE_QUOTE_VOLUME, /* A volume in money, as far as the name tells. */
};

struct meaning {
    enum role role;
    int rank; /* Where several names fit a role, the lowest wins. */
    enum name_note note;
    char asset[16]; /* "btc" in "Volume BTC". */
};

struct meaning names_meaning(struct text name);

/* Whether two names are the same but for case and punctuation. */
bool names_match(struct text a, struct text b);

/* The usual spellings of an optional role's key, as "a|b|c". */
const char *names_usual_keys(enum role role);
