/* rego/rego.h: the runtime, and the language: its syntax, its compiler and its evaluator. */
#ifndef REGO_REGO_H
#define REGO_REGO_H
#include "rego/compile/compile.h"
#include "rego/runtime.h"
#include "rego/syntax/ast.h"
#include "rego/vm/program.h"
#endif
