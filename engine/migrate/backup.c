/* All of a cluster's policies, as manifests. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/migrate/migrate_private.h"

/* What lifts or feeds a policy comes first, so that a restore never denies more than the cluster did. */
typedef enum { RANK_SUPPORT, RANK_MUTATOR, RANK_CODE, RANK_RULE, RANK_COUNT } restore_rank;

static restore_rank rank_of(rego_value object)
{
    const resource_kind *kind = survey_kind(object);
    if (!kind || kind->standing == STANDING_REFUSED || kind->parent ||
        (kind->is_kyvernos && kind->gives_verdicts))
        return RANK_RULE;
    return kind->gives_verdicts ? RANK_CODE : kind->is_mutator ? RANK_MUTATOR : RANK_SUPPORT;
}

static bool is_generated(rego_value object)
{
    rego_value labels = value_at(object, "metadata.labels");
    return vap_is_internal(object) ||
           (text_is(object_type(object).group, VAP_GROUP) &&
            value_count(value_at(object, "metadata.ownerReferences")) &&
            value_is_text(value_field(labels, "app.kubernetes.io/managed-by"), "kyverno"));
}

static rego_value as_manifest(rego_arena *arena, rego_value object)
{
    rego_value annotations = value_at(object, "metadata.annotations"), metadata = value_undefined();
    for (const char *const *key =
             WORDS("kubectl.kubernetes.io/last-applied-configuration",
                   "gatekeeper.sh/block-vapb-generation-until", "gatekeeper.sh/vapb-generation-state");
         *key; key++)
        annotations = value_with(arena, annotations, value_string(text_of(*key)), value_undefined());
    for (const char *const *key = WORDS("name", "namespace", "labels"); *key; key++)
        metadata = object_with(arena, metadata, *key, value_field(value_field(object, "metadata"), *key));
    if (value_count(annotations))
        metadata = object_with(arena, metadata, "annotations", annotations);
    return object_with(arena, object_with(arena, object, "status", value_undefined()), "metadata", metadata);
}

static void add_definitions(migration *move, value_vector *backup)
{
    rego_arena *arena = move->arena;
    rego_table seen = {.arena = arena};
    VECTOR_EACH(document, &move->stored) {
        group_version_kind type = object_type(document->value);
        void **slot = table_slot(&seen, text_of(arena_format(arena, "%.*s %.*s", TEXT_ARGUMENTS(type.group),
                                                             TEXT_ARGUMENTS(type.kind))));
        if (*slot || text_is(type.group, VAP_GROUP))
            continue;
        *slot = move;
        const kube_resource *resource = kube_find_kind(&move->discovery, type.group, TEXT(""), type.kind);
        rego_value definition =
            resource ? survey_get(move, &kube_definitions, TEXT(""),
                                  text_of(arena_format(arena, "%s.%s", resource->name, resource->group)))
                     : value_undefined();
        if (value_is_defined(definition))
            VECTOR_PUSH(arena, backup, as_manifest(arena, definition));
    }
}

static void add_namespaces(const migration *move, value_vector *backup)
{
    rego_arena *arena = move->arena;
    text_vector names = {0};
    VECTOR_EACH(document, &move->stored)
        if (object_metadata(document->value, "namespace").length)
            VECTOR_PUSH(arena, &names, object_metadata(document->value, "namespace"));
    names = texts_sorted(arena, &names);
    rego_value bare = object_literal(arena, "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\"}");
    VECTOR_EACH(name, &names)
        VECTOR_PUSH(arena, backup, object_with(arena, bare, "metadata.name", value_string(*name)));
}

value_vector migration_back_up(rego_arena *arena, const migration_options *options, gap_vector *gaps)
{
    migration move = {.arena = arena, .options = options};
    value_vector backup = {0};
    if (survey_policies(&move)) {
        add_definitions(&move, &backup);
        add_namespaces(&move, &backup);
    }
    for (restore_rank rank = 0; rank < RANK_COUNT; rank++)
        VECTOR_EACH(document, &move.stored)
            if (rank_of(document->value) == rank && !is_generated(document->value))
                VECTOR_PUSH(arena, &backup, as_manifest(arena, document->value));
    *gaps = move.report.gaps;
    return backup;
}
