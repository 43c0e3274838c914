#include "model/tzdata.h"

#include <stdlib.h>

#include "base/file.h"
#include "model/date.h"

#define ZONE_FILE_MAX_BYTES (1 << 20)

/* A stream's hello can name a zone, so a name must not reach outside the folder. "localtime" is a
 * link to the machine's own zone, which would move stored days when the database moves. */
static bool is_zone_name(const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        if (!is_letter(*at) && !is_digit(*at) && strchr("/_+-", *at) == NULL) {
            return false;
        }
    }
    return is_letter(name[0]) && strlen(name) < ZONE_NAME_BYTES && strcmp(name, "localtime") != 0;
}

bool tzdata_load(const char *name, struct zone **out, struct error *err)
{
    int32_t offset_s = 0;
    if (text_choice(text_of(name), "utc") == 0) {
        *out = zone_create_fixed("UTC", 0);
        return true;
    }
    if ((name[0] == '+' || name[0] == '-') && date_parse_clock(text_of(name + 1), &offset_s)) {
        *out = zone_create_fixed(name, name[0] == '-' ? -offset_s : offset_s);
        return true;
    }
    const char *folder = getenv("TZDIR");
    struct buffer path = {0};
    struct buffer file = {0};
    buffer_printf(&path, "%s/%s", folder == NULL ? "/usr/share/zoneinfo" : folder, name);
    bool found = is_zone_name(name) && file_read(path.data, ZONE_FILE_MAX_BYTES, &file, err);
    bool ok = found ? zone_create(name, buffer_text(&file), out, err)
                    : error_set(err, ERROR_CONFIG,
                                "unknown time zone '%s': use a name from tzdata, such as "
                                "America/New_York, or an offset such as -05:00",
                                name);
    buffer_release(&path);
    buffer_release(&file);
    return ok;
}
