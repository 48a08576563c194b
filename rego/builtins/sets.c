#include "rego/builtins/builtin.h"

const builtin_family sets_builtins = {"sets", NULL, 0};
