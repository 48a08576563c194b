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

    /* Kubernetes holds it as some digits times ten to this power, and some answers depend on which. */
    int64_t scale;
    bool is_wide; /* The digits are not held in 64 bits. */
} kube_quantity;

/* As Kubernetes parses one. Returns its error, or NULL. With a NULL `quantity` it only checks. */
MUST_USE const char *quantity_parse(rego_arena *arena, rego_text text, kube_quantity *quantity);

/* A field's value, which is a string or a number. */
kube_quantity quantity_read(rego_arena *arena, rego_value value);

kube_quantity quantity_of_integer(rego_arena *arena, int64_t integer);

/* These take only what is a quantity. */
kube_quantity quantity_negate(rego_arena *arena, kube_quantity quantity);
kube_quantity quantity_add(rego_arena *arena, kube_quantity left, kube_quantity right);
kube_quantity quantity_round_to_thousandths(rego_arena *arena, kube_quantity quantity);
bool quantity_is_whole(kube_quantity quantity);

/* These keep the format of `left`, and a divisor is not zero. A product is rounded up to billionths. A
 * quotient is cut to the finer of the two scales, as Kyverno's is: 1 / 3 is 0, and 1000m / 3 is 333m. */
kube_quantity quantity_multiply(rego_arena *arena, kube_quantity left, kube_quantity right);
kube_quantity quantity_divide(rego_arena *arena, kube_quantity left, kube_quantity right);
kube_quantity quantity_remainder(rego_arena *arena, kube_quantity left, kube_quantity right);

/* False unless Kubernetes can see at a glance that it is one: 1000m is not. */
MUST_USE bool quantity_to_integer(rego_arena *arena, kube_quantity quantity, int64_t *integer);
double quantity_to_double(rego_arena *arena, kube_quantity quantity);

/* As an API server writes it: 0.5 is "500m", and 1024Mi is "1Gi". */
rego_value quantity_write(rego_arena *arena, kube_quantity quantity);
#endif
