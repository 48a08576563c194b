/* engine/policy/scope.h: a constraint's spec.match. It borrows from the constraint. */
#ifndef ENGINE_POLICY_SCOPE_H
#define ENGINE_POLICY_SCOPE_H
#include "engine/object/selector.h"
#include "engine/policy/fields.h"
#include "engine/policy/resource.h"

/* An empty list matches everything, and a list that was written with "*" in it is empty here. */
typedef struct {
    text_vector groups;
    text_vector kinds;
} match_kinds;

typedef enum { SCOPE_ANY, SCOPE_CLUSTER, SCOPE_NAMESPACED } match_scope;
typedef enum { SOURCE_ALL, SOURCE_ORIGINAL, SOURCE_GENERATED } match_source;

typedef struct {
    VECTOR(match_kinds) kinds; /* Any may match; with none, every kind does. */
    match_scope scope;
    text_vector namespaces; /* Globs, as are the next and `name`. */
    text_vector excluded_namespaces;
    label_selector labels;
    label_selector namespace_labels;
    rego_text name;
    match_source source;
} policy_match;

/* What kept a constraint from an object. Fields are tried in this order. */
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

match_result match_test(const policy_match *match, const match_facts *facts);
match_result match_test_beyond_kind(const policy_match *match, const match_facts *facts);
bool match_covers_kind(const policy_match *match, rego_text group, rego_text kind);

/* Gatekeeper's globs: a star at the start, the end, or both. */
bool match_glob(rego_text glob, rego_text text);
bool match_any_glob(const text_vector *globs, rego_text text);

/* From spec.match to a policy_match. Private to engine/policy. */

/* A part that gives an error is left matching everything. */
policy_match match_read(policy_loader *loader, const policy_field *field);
#endif
