#include "webhook/server/http/body.h"

static void refund(request_body *body)
{
    pool_give_back(body->pool, body->charged);
    body->charged = 0;
}

void body_refuse(request_body *body, body_state reason)
{
    body->state = reason;
    if (body->kept.length > BODY_SMALL_BYTES) {
        rego_buffer start = {0};
        buffer_append(&start, text_slice(buffer_text(&body->kept), 0, BODY_SMALL_BYTES));
        buffer_free(&body->kept);
        body->kept = start;
    }
    refund(body);
}

/* Bytes are charged as they arrive, so merely announcing a large body takes nothing from others. */
static bool charge(request_body *body)
{
    if (!pool_take(body->pool, body->received - body->charged, body->charged))
        return false;
    body->charged = body->received;
    return true;
}

void body_append(request_body *body, rego_text bytes)
{
    body->received += bytes.length;
    if (body->received > body->limit)
        body_refuse(body, BODY_TOO_LARGE);
    else if (body->state == BODY_WHOLE && body->received > BODY_SMALL_BYTES && !charge(body))
        body_refuse(body, BODY_NO_ROOM);
    if (body->state != BODY_WHOLE)
        bytes.length = size_min(bytes.length, BODY_SMALL_BYTES - body->kept.length);
    buffer_append(&body->kept, bytes);
}

void body_clear(request_body *body)
{
    refund(body);
    if (body->kept.length > BODY_SMALL_BYTES)
        buffer_free(&body->kept);
    body->kept.length = 0;
    *body = (request_body){.limit = body->limit, .pool = body->pool, .kept = body->kept};
}
