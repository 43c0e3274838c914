/* Lists the keys of a config file from the table of options, for generate.py. A line has the
 * section, name, value, help and default, parted by tabs. */
#include <inttypes.h>
#include <stdio.h>

#include "config/options.h"

static void list(const char *section, unsigned place)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if ((spec->places & place) == 0) {
            continue;
        }
        printf("%s\t%s\t%s\t%s\t", section, spec->name,
               spec->value == NULL ? "yes|no" : spec->value, spec->help);
        if (spec->kind == KIND_NUMBER && spec->fallback >= spec->least) {
            printf("%" PRId64, spec->fallback);
        }
        putchar('\n');
    }
}

int main(void)
{
    list("general", IN_CONFIG);
    list("source", IN_SOURCE);
    list("market", IN_MARKET);
    return 0;
}
