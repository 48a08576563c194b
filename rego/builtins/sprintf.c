#include "rego/builtins/builtin.h"

const builtin_family sprintf_builtins = {"sprintf", NULL, 0};
