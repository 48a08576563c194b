/* engine/policy/scope.h: which requests a rule concerns. A scope borrows from the rule's owner.
 *
 * The index, the registration, `plan` and the audit's listing all reason about scopes, so one may be too wide
 * but never too narrow. What it cannot state is for the rule's code to test: see rule_miss(). */
#ifndef ENGINE_POLICY_SCOPE_H
#define ENGINE_POLICY_SCOPE_H
#include "engine/object/selector.h"
#include "engine/policy/fields.h"
#include "engine/policy/resource.h"

typedef enum {
    OPERATION_CREATE = 1,
    OPERATION_UPDATE = 2,
    OPERATION_DELETE = 4,
    OPERATION_CONNECT = 8,
} review_operation;

/* "CREATE" and so on, in the order of the bits; then "*", and NULL. */
extern const char *const operation_names[];

/* 0 for anything but the name of one operation. */
unsigned operation_parse(rego_text name);

/* An empty list matches everything, and a list that was written with "*" in it is empty here. */
typedef struct {
    text_vector groups;
    text_vector kinds;
} match_kinds;

typedef enum { SCOPE_ANY, SCOPE_CLUSTER, SCOPE_NAMESPACED } scope_level;
typedef enum { SOURCE_ALL, SOURCE_ORIGINAL, SOURCE_GENERATED } match_source;

typedef struct {
    VECTOR(match_kinds) kinds; /* Any may match; with none, every kind does. */
    unsigned operations;       /* See scope_has_operation(). */
    text_vector subresources;  /* Those that it names, for the registration. Each may be "*". */
    scope_level level;
    text_vector namespaces; /* Globs, as are the next and `name`. */
    text_vector excluded_namespaces;
    label_selector labels;
    label_selector namespace_labels;
    rego_text name;
    match_source source;
} rule_scope;

/* What kept a rule from an object. Fields are tried in this order. */
typedef enum {
    MATCH_HIT,
    MISS_ENFORCEMENT_POINT,
    MISS_OPERATION,
    MISS_KINDS,
    MISS_SCOPE,
    MISS_NAMESPACES,
    MISS_EXCLUDED_NAMESPACES,
    MISS_LABEL_SELECTOR,
    MISS_NAMESPACE_SELECTOR,
    MISS_NAME,
    MISS_SOURCE,
    MISS_EXCLUDED_BY_CONFIG,
    MISS_IN_RULE,          /* By a test that the scope cannot state: see rule_miss(). */
    MATCH_NEEDS_NAMESPACE, /* No miss but an error: a namespaceSelector, and no Namespace to try it on. */
} match_result;

/* As a policy spells it: "kinds", "excludedNamespaces", "operations" and so on. */
const char *match_result_name(match_result result);

/* All that a match looks at, read once for each object. */
typedef struct {
    rego_text group;
    rego_text kind;
    rego_text name;
    rego_text generate_name;
    rego_value labels;
    bool labels_unknown; /* Any labelSelector then counts as met. */
    bool is_generated;
    bool is_namespace;
    bool in_namespace;        /* Never so for a Namespace. */
    rego_text namespace_name; /* Of a Namespace, its own name; likewise the labels. */
    bool namespace_known;
    rego_value namespace_labels;
} match_facts;

match_result scope_test(const rule_scope *scope, const match_facts *facts);
match_result scope_test_beyond_kind(const rule_scope *scope, const match_facts *facts);

/* True only if scope_test_beyond_kind() gives the same for both, whatever the facts. */
bool scopes_agree_beyond_kind(const rule_scope *left, const rule_scope *right);

bool scope_has_kind(const rule_scope *scope, rego_text group, rego_text kind);

bool scope_tells_namespaces_apart(const rule_scope *scope);
rule_scope scope_in_any_namespace(rule_scope scope);

/* By the namespace's name alone: MATCH_HIT, MISS_NAMESPACES or MISS_EXCLUDED_NAMESPACES. */
match_result scope_test_namespace(const rule_scope *scope, rego_text name);

/* Whether the webhook reviews this operation. A scope that lists operations gets just those. Any other gets
 * CREATE, UPDATE and the `extra_operations` (--enable-delete-operations and the like). */
bool scope_has_operation(const rule_scope *scope, unsigned operation, unsigned extra_operations);

/* Gatekeeper's globs: a star at the start, the end, or both. */
bool match_glob(rego_text glob, rego_text text);
bool match_any_glob(const text_vector *globs, rego_text text);

/* Reads Gatekeeper's `match`. A part that gives an error is left matching everything. */
rule_scope scope_read(policy_loader *loader, const policy_field *field);

/* The member of that name. After an error it selects everything. */
label_selector scope_read_selector(policy_loader *loader, const policy_field *match, const char *name);
#endif
