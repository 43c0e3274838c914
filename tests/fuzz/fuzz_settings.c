/* A config file, a preset, a hello and a file of holidays. No path in the input is opened. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/hello.h"
#include "config/holidays.h"
#include "config/settings.h"
#include "fuzz.h"

static void settle(struct config *config)
{
    struct layout_request request;
    struct rules rules = {0};
    struct error err = {0};
    /* A pattern goes straight to regcomp(), whose time and memory have no bound. */
    options_unset(&config->options, OPTION_SYMBOL_PATTERN);
    options_unset(&config->options, OPTION_DATE_PATTERN);
    REQUIRE(settings_request(&config->options, &request, &err) || err.text[0] != '\0');
    REQUIRE(settings_rules(config, &rules, &err) || err.text[0] != '\0');
    rules_release(&rules);
}

static void try_config(struct text input, unsigned place)
{
    struct config config = {0};
    char *text = memory_string(input.data, input.length);
    if (config_parse(&config, text, "folder/test.ini", place, &(struct error){0})) {
        struct buffer packed = {0};
        struct config unpacked = {0};
        settle(&config);
        config_pack(&config, &packed);
        REQUIRE(config_unpack(buffer_text(&packed), &unpacked, &(struct error){0}));
        config_release(&unpacked);
        buffer_release(&packed);
    }
    config_release(&config);
    free(text);
}

static void try_hello(struct text line)
{
    struct config config = {0};
    if (hello_parse(line, &config.options, &(struct error){0})) {
        struct buffer written = {0};
        struct options again = {0};
        hello_format(&config.options, &written);
        REQUIRE(hello_parse((struct text){written.data, written.length - 1}, &again,
                            &(struct error){0}));
        settle(&config);
        options_release(&again);
        buffer_release(&written);
    }
    config_release(&config);
}

static void try_holidays(struct text input)
{
    struct config config = {0};
    char path[32];
    int fd = memfd_create("holidays", 0);
    REQUIRE(fd >= 0 && pwrite(fd, input.data, input.length, 0) == (ssize_t)input.length);
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    REQUIRE(options_set(&config.options, OPTION_HOLIDAYS, text_of(path), &(struct error){0}));
    if (holidays_load(&config.options, &(struct error){0})) {
        settle(&config);
    }
    config_release(&config);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = {(const char *)data, size};
    struct text line;
    if (hello_is(input) && text_line(&input, &line)) {
        try_hello(line);
    } else {
        try_config(input, IN_CONFIG);
        try_config(input, IN_PRESET);
        try_holidays(input);
    }
    return 0;
}
