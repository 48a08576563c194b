/* engine/object/quantity.h: Kubernetes' quantities, such as 500m and 1.5Gi. All results live in the arena. */
#ifndef ENGINE_OBJECT_QUANTITY_H
#define ENGINE_OBJECT_QUANTITY_H
#include "rego/library/big_number.h"
#include "rego/runtime.h"

typedef enum { QUANTITY_DECIMAL, QUANTITY_BINARY, QUANTITY_EXPONENT } quantity_format;

typedef struct {
    mpz_srcptr billionths; /* NULL if it is no quantity. */
    quantity_format format;
    rego_text spelling; /* If not empty, Kubernetes keeps this spelling and does not make it canonical. */
} kube_quantity;

/* From a string or a number. */
kube_quantity quantity_read(rego_arena *arena, rego_value value);

/* These take only what is a quantity. */
kube_quantity quantity_add(rego_arena *arena, kube_quantity left, kube_quantity right);
kube_quantity quantity_round_to_thousandths(rego_arena *arena, kube_quantity quantity);

/* As an API server writes it: 0.5 is "500m", and 1024Mi is "1Gi". */
rego_value quantity_write(rego_arena *arena, kube_quantity quantity);
#endif
