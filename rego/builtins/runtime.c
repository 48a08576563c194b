#include "rego/builtins/builtin.h"

const builtin_family runtime_builtins = {"runtime", NULL, 0};
