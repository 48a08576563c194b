#include "rego/builtins/builtin.h"

const builtin_family crypto_builtins = {"crypto", NULL, 0};
