#include "rego/builtins/builtin.h"

const builtin_family bits_builtins = {"bits", NULL, 0};
