#include "rego/builtins/builtin.h"

const builtin_family regex_builtins = {"regex", NULL, 0};
