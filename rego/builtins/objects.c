#include "rego/builtins/builtin.h"

const builtin_family objects_builtins = {"objects", NULL, 0};
