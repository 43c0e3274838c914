/* Finds the files of the watched folders, and has each followed. It looks at them several times a
 * second, which also works on network file systems and misses nothing that happens between looks.
 */
#pragma once

#include "service/daemon.h"

extern const struct service service_watch;
