#include "rego/builtins/builtin.h"

const builtin_family arrays_builtins = {"arrays", NULL, 0};
