#include "daemon/setup.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "core/memory.h"

static bool bind_name(struct setup *setup, const struct origin *origin, struct text name,
                      bool is_default, struct error *err)
{
    char *text = memory_string(name.data, name.length);
    struct address addresses[ADDRESSES_MAX];
    size_t count;
    bool ok = address_resolve(text, addresses, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = access_check_listener(&origin->access, &addresses[i], err);
        RESERVE(setup->bindings, setup->binding_capacity, setup->binding_count + 1);
        setup->bindings[setup->binding_count++] =
            (struct binding){addresses[i], origin, is_default};
    }
    free(text);
    return ok;
}

static bool check_folders(const struct options *options, struct error *err)
{
    struct text rest = text_of(options_text(options, OPTION_WATCH));
    bool ok = true;
    for (struct text name; ok && text_split(&rest, '\n', &name);) {
        char *path = memory_string(name.data, name.length);
        struct stat status;
        ok = (stat(path, &status) == 0 || error_errno(err, ERROR_RESOURCE, "watch %s", path)) &&
             (S_ISDIR(status.st_mode) ||
              error_set(err, ERROR_RESOURCE, "watch %s: it is not a folder", path));
        free(path);
    }
    return ok;
}

static bool make_origin(struct setup *setup, const char *name, const struct options *own,
                        struct error *err)
{
    struct origin *origin = &setup->origins[setup->origin_count++];
    origin->name = name;
    struct options general = {0};
    options_inherit(&general, &setup->config.options);
    options_unset(&general, OPTION_LISTEN);
    options_unset(&general, OPTION_WATCH);
    options_inherit(&origin->options, own);
    options_inherit(&origin->options, &general);
    options_release(&general);
    settings_describe_reading(&origin->options, false, &origin->reading);
    bool ok = settings_request(&origin->options, &origin->request, err) &&
              access_load(&origin->options, &origin->access, err) && check_folders(own, err);
    struct text rest = text_of(options_text(own, OPTION_LISTEN));
    for (struct text address; ok && text_split(&rest, '\n', &address);) {
        ok = bind_name(setup, origin, address, false, err);
    }
    return ok;
}

static bool make_origins(struct setup *setup, struct error *err)
{
    const struct config *config = &setup->config;
    setup->origins = memory_new(config->section_count + 1, sizeof *setup->origins);
    if (!make_origin(setup, NULL, &config->options, err)) {
        return false;
    }
    for (size_t i = 0; i < config->section_count; i++) {
        const struct section *section = &config->sections[i];
        if (section_is_source(section) &&
            !make_origin(setup, section->name + strlen(SOURCE_SECTION), &section->options, err)) {
            return error_wrap(err, "[%s]", section->name);
        }
    }
    return setup->binding_count > 0 ||
           bind_name(setup, setup->origins, text_of(LISTEN_DEFAULT), true, err);
}

static bool check_bindings(const struct setup *setup, struct error *err)
{
    for (size_t i = 0; i < setup->binding_count; i++) {
        struct address_text name = address_format(&setup->bindings[i].address);
        bool any_port = text_drop(&(struct text){name.text, strlen(name.text)}, ":0");
        for (size_t other = 0; other < i && !any_port; other++) {
            if (strcmp(name.text, address_format(&setup->bindings[other].address).text) == 0) {
                return error_set(err, ERROR_CONFIG, "listen: %s is given twice", name.text);
            }
        }
    }
    return true;
}

bool setup_create(const struct options *flags, struct setup **out, struct error *err)
{
    struct setup *setup = memory_new(1, sizeof *setup);
    options_inherit(&setup->config.options, flags);
    if (!config_complete(&setup->config, err) ||
        !settings_rules(&setup->config, &setup->rules, err) ||
        !settings_retention(&setup->config.options, &setup->retention, err) ||
        !make_origins(setup, err) || !check_bindings(setup, err)) {
        setup_destroy(setup);
        return false;
    }
    *out = setup;
    return true;
}

void setup_destroy(struct setup *setup)
{
    for (struct setup *older; setup != NULL; setup = older) {
        older = setup->older;
        for (size_t i = 0; i < setup->origin_count; i++) {
            options_release(&setup->origins[i].options);
            buffer_release(&setup->origins[i].reading);
        }
        free(setup->origins);
        free(setup->bindings);
        rules_release(&setup->rules);
        config_release(&setup->config);
        free(setup);
    }
}

const struct origin *setup_find_origin(const struct setup *setup, const char *name)
{
    for (size_t i = 1; i < setup->origin_count; i++) {
        if (strcmp(setup->origins[i].name, name) == 0) {
            return &setup->origins[i];
        }
    }
    return NULL;
}
