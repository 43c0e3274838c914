/* Recognises the files in a download or archive that hold no market data. */
#pragma once

#include <stdbool.h>

/* Hidden files, unfinished downloads, checksums, notes, databases and manifests, by the last part
 * of `path`. */
bool ignored_files_include(const char *path);

/* Whether `path` is X.txt and the file before it X.csv: a vendor's report on that file. */
bool ignored_files_is_report(const char *path, const char *previous);
