#include "rego/library/digest.h"

#include "rego/base/base64.h"

#include <openssl/err.h>
#include <openssl/evp.h>

rego_text digest_in_hex(rego_arena *arena, const char *algorithm, rego_text bytes)
{
    budget_tick(bytes.length + EVP_MAX_MD_SIZE);
    unsigned char sum[EVP_MAX_MD_SIZE];
    size_t length;
    rego_buffer digits = {.arena = arena};
    if (EVP_Q_digest(NULL, algorithm, NULL, bytes.bytes, bytes.length, sum, &length))
        hex_encode(&digits, (rego_text){(const char *)sum, length});
    else
        ERR_clear_error();
    return buffer_text(&digits);
}
