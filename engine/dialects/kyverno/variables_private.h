/* engine/dialects/kyverno/variables_private.h: `{{ }}` in a policy's texts, and the context that they read.
 *
 * A policy's texts are parsed once. What is substituted is never looked at again, so `{{` in an object stays
 * text. */
#ifndef ENGINE_DIALECTS_KYVERNO_VARIABLES_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_VARIABLES_PRIVATE_H
#include "engine/dialects/kyverno/evaluation_private.h"

typedef struct {
    rego_text before;
    const struct variable_query *query;
} template_variable;

/* A text with any number of variables in it. */
typedef struct {
    VECTOR(template_variable) variables;
    rego_text rest;
} text_template;

/* A JMESPath expression. One with variables in it is compiled each time. */
typedef struct variable_query {
    rego_text written;
    const jmespath *compiled;
    text_template text;
} variable_query;

/* Any value with variables in its strings and keys. */
typedef struct value_template {
    rego_value written;
    bool is_constant;                   /* Then `written` is its value, with any escapes undone. */
    text_template text;                 /* Of a string. */
    const struct value_template *items; /* Of a collection, as are `keys` of an object. */
    const text_template *keys;
} value_template;

/* variables_read.c. Errors point at the field. */

/* `itself` is the expression that `{{@}}` stands for, or NULL. */
text_template template_read_text(rule_reader *reader, const policy_field *field, rego_text text,
                                 const char *itself);
value_template template_read(rule_reader *reader, const policy_field *field, const char *itself);

/* An expression that is written without braces. NULL if the field is absent or empty. */
typedef enum { QUERY_ON_VARIABLES, QUERY_ON_VALUE } query_root;
const variable_query *query_read(rule_reader *reader, const policy_field *field, query_root root);

/* variables.c */

/* A text that is just one variable gives its value. Any other gives a string. */
jmespath_result template_fill_text(rule_evaluation *evaluation, const text_template *text);
jmespath_result template_fill(rule_evaluation *evaluation, const value_template *template);

/* Always a string, in which secrets are masked. */
jmespath_result template_fill_message(rule_evaluation *evaluation, const text_template *text);

/* The value of one of a text's variables. */
jmespath_result template_resolve(rule_evaluation *evaluation, const template_variable *variable);

/* A string as it is, and anything else as JSON. */
rego_text variable_as_text(rego_arena *arena, rego_value value);

/* With an undefined root, it searches the variables. */
jmespath_result query_run(rule_evaluation *evaluation, const variable_query *query, rego_value root);

/* context.c */

typedef enum { ENTRY_VARIABLE, ENTRY_CONFIG_MAP, ENTRY_API_CALL } entry_kind;

typedef struct context_entry {
    rego_text name;
    entry_kind kind;
    const value_template *value; /* These three may be NULL. */
    const value_template *fallback;
    const variable_query *query;
    text_template target;         /* A ConfigMap's name, or a path. */
    text_template namespace_name; /* Of a ConfigMap. */
} context_entry;

typedef VECTOR(context_entry) context_entries;

/* Reads the member `context`, and declares its names to the reader. */
context_entries context_read(rule_reader *reader, const policy_field *owner);
void context_declare(rule_reader *reader, rego_text name);

/* These add to the evaluation's bindings. Whoever called them puts back the bindings that were there
 * before. */
void context_enter(rule_evaluation *evaluation, const context_entries *entries);
void context_bind(rule_evaluation *evaluation, rego_text name, rego_value value);

/* The `default` of an entry that has one. */
jmespath_result context_fall_back(rule_evaluation *evaluation, const context_entry *entry, const char *cause);

/* Its value is undefined if there is no such variable. */
jmespath_result context_look_up(rule_evaluation *evaluation, rego_text name);

/* lookups.c: the entries that read other objects, from the inventory or through the fetcher. */

void lookup_read_config_map(rule_reader *reader, const policy_field *field, context_entry *entry);
void lookup_read_api_call(rule_reader *reader, const policy_field *field, context_entry *entry);
jmespath_result lookup_load(rule_evaluation *evaluation, const context_entry *entry);
#endif
