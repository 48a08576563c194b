#include "rego/builtins/builtin.h"

const builtin_family json_builtins = {"json", NULL, 0};
