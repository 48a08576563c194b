#include "rego/builtins/builtin.h"

const builtin_family encodings_builtins = {"encodings", NULL, 0};
