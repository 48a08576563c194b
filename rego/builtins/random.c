#include "rego/builtins/builtin.h"

const builtin_family random_builtins = {"random", NULL, 0};
