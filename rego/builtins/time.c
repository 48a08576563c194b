#include "rego/builtins/builtin.h"

const builtin_family time_builtins = {"time", NULL, 0};
