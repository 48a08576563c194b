#include "rego/builtins/builtin.h"

const builtin_family jwt_builtins = {"jwt", NULL, 0};
