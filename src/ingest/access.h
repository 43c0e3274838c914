/* Who may use a listener: the networks that clients may come from, and the token that they must
 * give. Each applies if it is set. Immutable once made. */
#pragma once

#include <netinet/in.h>

#include "base/address.h"
#include "config/options.h"

#define TOKEN_MIN_BYTES 16
#define TOKEN_MAX_BYTES 256
#define NETWORKS_MAX 64

struct access {
    char token[TOKEN_MAX_BYTES + 1]; /* Padded with zeros; empty if none is asked for. */
    struct network {
        struct in6_addr address; /* IPv4 is mapped. */
        int bits;
    } networks[NETWORKS_MAX];
    size_t network_count;
};

/* From --token-file and --allow. No error shows the token. */
MUST_USE bool access_load(const struct options *options, struct access *out, struct error *err);

/* Refuses to leave an address other than a loopback or Unix one open to all. */
MUST_USE bool access_check_listener(const struct access *access, const struct address *address,
                                    struct error *err);

/* Clients of a Unix socket skip both checks, since the file's permissions control access. */
bool access_allows(const struct access *access, const struct address *peer);
bool access_needs_token(const struct access *access, const struct address *peer);

/* Compares in constant time. */
bool access_is_token(const struct access *access, struct text given);
