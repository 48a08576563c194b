#include "rego/builtins/builtin.h"

const builtin_family glob_builtins = {"glob", NULL, 0};
