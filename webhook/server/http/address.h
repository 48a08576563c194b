/* webhook/server/http/address.h: where to listen. */
#ifndef WEBHOOK_SERVER_HTTP_ADDRESS_H
#define WEBHOOK_SERVER_HTTP_ADDRESS_H
#include "rego/runtime.h"

typedef struct {
    const char *host; /* A name or an address; empty for every address of the machine. */
    uint16_t port;    /* 0 for any free one. */
} listen_address;

/* Reads "host:port", "[::1]:port" or ":port". The host goes in `arena`. */
MUST_USE bool address_parse(rego_arena *arena, const char *text, listen_address *address);

/* Returns a listening socket and sets the port that it got, or records why not and returns -1. */
int address_listen(listen_address *address, rego_diagnostics *diagnostics);
#endif
