#include "rego/builtins/builtin.h"

const builtin_family types_builtins = {"types", NULL, 0};
