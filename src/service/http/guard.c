/* Access control for requests: allowed networks, the token, and cross-site checks. */
#include <arpa/inet.h>
#include <strings.h>

#include "service/http/routes.h"

static struct text without_port(const char *authority)
{
    const char *colon = strrchr(authority, ':');
    struct text host = colon == NULL || strchr(colon, ']') != NULL ? text_of(authority)
                                                                   : text_between(authority, colon);
    text_skip(&host, "[");
    text_drop(&host, "]");
    return host;
}

/* Defends against DNS rebinding: another site can point its own name at this address, and a browser
 * then treats its pages as ours. */
static bool is_own_host(const struct http *http, const char *authority)
{
    struct text given = without_port(options_text(http->options, OPTION_HTTP));
    struct in6_addr number;
    char host[256];
    return text_copy(without_port(authority), host, sizeof host) &&
           (strcasecmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &number) == 1 ||
            inet_pton(AF_INET6, host, &number) == 1 ||
            (strlen(host) == given.length && strncasecmp(host, given.data, given.length) == 0));
}

/* The scheme is ignored, since a proxy may add TLS. Following a link from another site is
 * allowed. */
static bool is_from_other_site(const struct exchange *exchange, const char *host)
{
    struct text origin = text_of(exchange_header(exchange, "Origin"));
    if (origin.data != NULL) {
        return !(text_skip(&origin, "http://") || text_skip(&origin, "https://")) || host == NULL ||
               strcasecmp(origin.data, host) != 0;
    }
    return text_choice(text_of(exchange_header(exchange, "Sec-Fetch-Site")),
                       "cross-site|same-site") >= 0 &&
           !text_is(text_of(exchange_header(exchange, "Sec-Fetch-Dest")), "document");
}

static bool has_token(const struct exchange *exchange, const struct access *access)
{
    struct text credentials = text_of(exchange_header(exchange, "Authorization"));
    struct text scheme = {0};
    if (text_split(&credentials, ' ', &scheme) && credentials.data != NULL &&
        text_choice(scheme, "Bearer|Token") >= 0) {
        return access_is_token(access, text_trim(credentials));
    }
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(exchange->connection, &password);
    bool is_right = password != NULL && access_is_token(access, text_of(password));
    MHD_free(user);
    MHD_free(password);
    return is_right;
}

bool guard_admit(struct exchange *exchange)
{
    bool is_public = exchange->route != NULL && exchange->route->is_public;
    const struct access *access = &exchange->setup->sections->access;
    const char *host = exchange_header(exchange, "Host");
    bool needs_token = access_needs_token(access, &exchange->peer);
    if (!access_allows(access, &exchange->peer)) {
        return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN,
                               "your address is in no network of --allow");
    }
    if (!needs_token && !exchange->http->is_loopback) { /* A reload took the token away. */
        return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, "this address needs --token-file");
    }
    if (!needs_token && host != NULL && !is_own_host(exchange->http, host)) {
        return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN,
                               "the Host '%s' is not this daemon's: use its address, or give it a "
                               "--token-file",
                               SHOWN(text_of(host)));
    }
    if (is_from_other_site(exchange, host)) {
        return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN,
                               "a page of another site made this request");
    }
    return !needs_token || is_public || has_token(exchange, access) ||
           exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED,
                           "the token is missing or wrong: give it as a Bearer token, or as the "
                           "password of any user");
}
