#include "cli/help.h"

#include <inttypes.h>

#define FLAG_WIDTH 26

void help_overview(FILE *out, const struct command *const *commands, size_t count)
{
    fputs("candled turns market ticks into OHLCV bars in one SQLite file.\n\n"
          "Usage: candled COMMAND [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nExamples:\n"
          "  candled generate --out ticks.csv\n"
          "  candled ingest ticks.csv\n"
          "  sqlite3 candled.db 'SELECT symbol, day, open, high, low, close FROM daily'\n"
          "  candled serve &\n"
          "  nc -N 127.0.0.1 7410 < more-ticks.csv\n\n"
          "`candled COMMAND --help` lists a command's options; `candled --version` gives the "
          "version.\n"
          "Exit status: 0 done, 1 failed or refused, 2 a bad option, 3 done but lines were "
          "rejected.\n",
          out);
}

static const char *heading_of(enum option_id id)
{
    return id >= OPTION_BACKEND     ? "Backend and limits"
           : id >= OPTION_PRESET    ? "Reading the input"
           : id >= OPTION_INTERVALS ? "Bars and trading days"
                                    : "Options";
}

static void print_option(const struct option_spec *spec)
{
    int width = printf("  --%s%s%s", spec->name, spec->value == NULL ? "" : " ",
                       spec->value == NULL ? "" : spec->value);
    bool fits = width < FLAG_WIDTH;
    printf("%s%*s%s", fits ? "" : "\n", fits ? FLAG_WIDTH - width : FLAG_WIDTH, "", spec->help);
    if (spec->kind == KIND_NUMBER && spec->fallback >= spec->least) {
        printf(" (default %" PRId64 ")", spec->fallback);
    }
    putchar('\n');
}

void help_command(const struct command *command)
{
    const char *heading = "";
    printf("Usage: candled %s [OPTIONS]%s%s\n\nTo %s.\n", command->name,
           command->operands[0] ? " " : "", command->operands, command->summary);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if ((option_specs[id].places & command->place) == 0) {
            continue;
        }
        if (strcmp(heading, heading_of(id)) != 0) {
            heading = heading_of(id);
            printf("\n%s:\n", heading);
        }
        print_option(&option_specs[id]);
    }
    printf("\nExamples:\n%s", command->examples);
}
