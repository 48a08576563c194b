#include "rego/builtins/builtin.h"

const builtin_family units_builtins = {"units", NULL, 0};
