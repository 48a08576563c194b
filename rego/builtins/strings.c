#include "rego/builtins/builtin.h"

const builtin_family strings_builtins = {"strings", NULL, 0};
