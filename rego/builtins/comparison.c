#include "rego/builtins/builtin.h"

const builtin_family comparison_builtins = {"comparison", NULL, 0};
