/* The texts of --help, from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_overview(FILE *out, const struct command *const *commands, size_t count);
void help_command(const struct command *command);
