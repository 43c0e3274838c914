/* Decides, by its content, whether a file is new, known, grown or a changed copy of a known one. */
#pragma once

#include "source/opening.h"
#include "store/store.h"

enum acquaintance {
    FILE_NEW,
    FILE_CONTINUES, /* It grew, or its import was cut short. */
    FILE_KNOWN,
    FILE_PREFIX,
    FILE_PRESUMED_PREFIX, /* Its last part of a block could not be compared. */
};

struct recognition {
    enum acquaintance acquaintance;
    struct known_sources candidates;
    const struct known_source *match; /* Among them, unless the file is new. */
};

/* Files with the same key are compared. Never 0. */
uint64_t recognise_key(const struct opening *opening);

/* `options` is settings_describe_reading(). Fails, naming --replace and --add, for a file that is
 * neither new nor the same. It may leave the input anywhere. Of the source `followed_id`, which
 * this very file was a moment ago, only the last block is compared. The caller releases the
 * candidates. */
MUST_USE bool recognise_file(struct store *store, struct opening *opening, const char *options,
                             bool add, int64_t followed_id, struct recognition *out,
                             struct error *err);
