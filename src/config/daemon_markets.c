#include "config/daemon_markets.h"

#include "config/settings.h"

bool daemon_markets_load(struct text packed, struct daemon_markets *out, struct error *err)
{
    *out = (struct daemon_markets){0};
    return (config_unpack(packed, &out->config, err) &&
            settings_rules(&out->config, &out->rules, err)) ||
           error_wrap(err, "the markets of this database's last daemon");
}

void daemon_markets_release(struct daemon_markets *markets)
{
    rules_release(&markets->rules);
    config_release(&markets->config);
}
