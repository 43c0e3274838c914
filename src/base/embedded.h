/* Files that the build puts into the binary. Each list is sorted by name and ends with a NULL one.
 */
#pragma once

struct embedded {
    const char *name; /* Without folder or extension. */
    const char *text;
};

extern const struct embedded embedded_migrations[]; /* sql/ */
extern const struct embedded embedded_presets[];    /* config/presets/ */
extern const struct embedded embedded_opencl[];     /* kernels/ */
