#include "rego/builtins/builtin.h"

const builtin_family arithmetic_builtins = {"arithmetic", NULL, 0};
