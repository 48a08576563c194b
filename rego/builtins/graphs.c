#include "rego/builtins/builtin.h"

const builtin_family graphs_builtins = {"graphs", NULL, 0};
