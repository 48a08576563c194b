#include "rego/builtins/builtin.h"

const builtin_family cidr_builtins = {"cidr", NULL, 0};
