/* engine/dialects/kyverno/evaluation_private.h: one policy being read, and one turn of one of its rules.
 *
 * What is read lives in the loader's arena and never changes. What an evaluation makes lives in the
 * call's. */
#ifndef ENGINE_DIALECTS_KYVERNO_EVALUATION_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_EVALUATION_PRIVATE_H
#include "engine/jmespath/jmespath.h"
#include "engine/object/known_kinds.h"
#include "engine/policy/fields.h"
#include "engine/review/call.h"

/* A context entry's name, or an element's. */
typedef struct declared_name {
    const struct declared_name *outer;
    rego_text name;
} declared_name;

typedef struct {
    policy_loader *loader;
    const kind_vector *kinds; /* The built-in ones. */
    const declared_name *names;
    bool has_open_names; /* It runs among variables that others declare. */
    bool is_confined;    /* It reads only the namespace of the object under review. */

    /* These gather what is read: the variables by their roots, of which `request` is one, and the rest. */
    rego_paths *variables;
    rule_reads reads;
} rule_reader;

/* Notes that the rule reads a dotted path of the variables, or those parts of `request` or of its object. */
void reader_add_path(rule_reader *reader, const char *path);
void reader_add_request_paths(rule_reader *reader, const rego_paths *paths);
void reader_add_object_paths(rule_reader *reader, const rego_paths *paths);

/* Notes that it reads `kept` of each such object in the inventory. An empty text stands for any. */
void reader_add_inventory(rule_reader *reader, inventory_need type, rego_text namespace_name, rego_text name,
                          const rego_paths *kept);

/* Whether the value says nothing, like the `resources: {}` that Kyverno's clients leave in a stored
 * policy. */
bool is_hollow(rego_value value);

/* An error for each of these members that the object has. Returns their number. */
size_t refuse_unsupported(policy_loader *loader, const policy_field *object, const char *const *names);
#define NOT_SUPPORTED "is not supported, so none of this policy would run"

bool reader_needs_user(const rule_reader *reader);

/* All that has been gathered. The reader then starts afresh. */
rule_reads reader_finish(rule_reader *reader);

typedef struct variable_binding {
    struct variable_binding *outer;
    rego_text name;
    const struct context_entry *pending; /* It is loaded when it is first named. */
    jmespath_result result;
} variable_binding;

/* What a rule is matched against. */
typedef struct {
    rego_value object; /* On DELETE, the old one. */
    unsigned operation;
    group_version_kind type; /* Of a subresource, its resource's. Then the kind may be unknown, and empty. */
    rego_text plural;
    rego_text subresource;
    bool is_scan;     /* It is a stored object, which counts as a CREATE by nobody. */
    bool is_stranger; /* It is the old object of an UPDATE, as if somebody else were creating it. */
} request_facts;

typedef struct {
    rule_call *call;
    rego_arena *arena;
    const kind_vector *kinds;
    request_facts facts;
    bool is_confined;
    bool is_wordy; /* A pass and a skip get their texts too. */

    variable_binding *bindings;
    rego_value request; /* The variable, once it has been made. */
} rule_evaluation;

/* `kinds` are the built-in ones. */
rule_evaluation evaluation_start(rule_call *call, const kind_vector *kinds, bool is_confined);

/* Gives `explain` a line, for a call that `is_observed`. The arguments must be masked. */
void evaluation_explain(const rule_evaluation *evaluation, const char *format, ...) PRINTF_LIKE(2, 3);

/* As JSON, masked and cut short. */
const char *evaluation_show(const rule_evaluation *evaluation, rego_value value);

typedef enum { RESULT_NONE, RESULT_PASS, RESULT_FAIL, RESULT_SKIP, RESULT_ERROR } result_kind;

typedef struct {
    result_kind kind;
    const char *message; /* Masked. A pass and a skip need have one only if the evaluation `is_wordy`. */
    const char *why;     /* Of a skip, or of no result. It lives as long as the rule. */
    rego_value properties;
} rule_result;

/* results.c: what a turn's results make of its call. */

typedef struct {
    value_vector remarks;
    const char *why;
    bool applies;
} result_tally;

/* `rule_name` is empty for a ValidatingPolicy, whose errors are violations. */
void tally_add(result_tally *tally, const rule_evaluation *evaluation, rego_text rule_name,
               rule_result result);
void tally_finish(const result_tally *tally, rule_call *call);

/* built_ins.c: the variables that every rule has. */

bool built_in_is_named(rego_text name);
jmespath_result built_in_variable(rule_evaluation *evaluation, rego_text name);

/* The request for CEL, which has a user and an operation even in a scan. */
rego_value built_in_cel_request(const rule_evaluation *evaluation);

/* The requester's userInfo; undefined if nobody is known. */
rego_value built_in_user(const rule_evaluation *evaluation);

/* What the requester is bound to: `roles` or `clusterRoles`. */
rego_value built_in_roles(rule_evaluation *evaluation, bool of_cluster);

/* The labels of the object's Namespace, as far as the selector needs them. With NULL, all of them. */
rego_value built_in_namespace_labels(const rule_evaluation *evaluation, const label_selector *selector);

/* The namespace that the object is in. A Namespace is in none. */
rego_text built_in_namespace(const rule_evaluation *evaluation);
#endif
