#include "rego/builtins/builtin.h"

const builtin_family url_builtins = {"url", NULL, 0};
