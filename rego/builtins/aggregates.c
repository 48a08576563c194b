#include "rego/builtins/builtin.h"

const builtin_family aggregates_builtins = {"aggregates", NULL, 0};
