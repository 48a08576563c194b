#include "rego/builtins/builtin.h"

const builtin_family semver_builtins = {"semver", NULL, 0};
