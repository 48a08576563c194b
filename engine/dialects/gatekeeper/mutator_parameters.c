/* What each kind of mutator writes. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/policy/schema.h"

static const location_step *last_step(const policy_mutator *mutator)
{
    return &mutator->location.items[mutator->location.count - 1];
}

static const policy_field *location_field(policy_loader *loader, const policy_field *parameters)
{
    return field_member(loader, parameters->parent, "location");
}

/* The index among the words of a member that may be left out, which gives the first. */
static int choose_or_first(policy_loader *loader, const policy_field *object, const char *name,
                           const char *const *words)
{
    const policy_field *field = field_member(loader, object, name);
    int index = object_field_is_empty(field->value) ? 0 : field_choose(loader, field, words);
    return index < 0 ? 0 : index;
}

/* Assign and AssignMetadata. */

static void read_external_source(policy_loader *loader, external_source *source, const policy_field *field)
{
    if (loader->resource->compile.without_providers)
        field_error(loader, field, PROVIDERS_ARE_OFF);
    field_refuse_unknown(loader, field, WORDS("provider", "dataSource", "failurePolicy", "default"));
    source->provider = value_text(field_required(loader, field, "provider", VALUE_STRING)->value);
    source->asks_for_user =
        choose_or_first(loader, field, "dataSource", WORDS("ValueAtLocation", "Username"));
    source->unanswered = (unanswered_policy)choose_or_first(loader, field, "failurePolicy",
                                                            WORDS("Fail", "Ignore", "UseDefault"));
    if (source->unanswered == UNANSWERED_USES_DEFAULT)
        source->fallback = field_required(loader, field, "default", VALUE_STRING)->value;
}

/* Returns the field that gives the value. */
static const policy_field *read_source(policy_loader *loader, policy_mutator *mutator,
                                       const policy_field *parameters)
{
    const policy_field *assign = field_typed(loader, parameters, "assign", VALUE_OBJECT);
    field_refuse_unknown(loader, assign, WORDS("value", "fromMetadata", "externalData"));
    const policy_field *constant = field_member(loader, assign, "value");
    const policy_field *metadata = field_typed(loader, assign, "fromMetadata", VALUE_OBJECT);
    const policy_field *external = field_typed(loader, assign, "externalData", VALUE_OBJECT);
    if (field_is_set(constant) + field_is_set(metadata) + field_is_set(external) != 1) {
        field_error(loader, assign,
                    "must set one of `externalData`, `value` or `fromMetadata`, and only one");
        return NULL;
    }
    if (field_is_set(external)) {
        mutator->source = FROM_PROVIDER;
        read_external_source(loader, &mutator->external, external);
        return external;
    }
    if (field_is_set(metadata)) {
        field_refuse_unknown(loader, metadata, WORDS("field"));
        bool is_name =
            !field_choose(loader, field_member(loader, metadata, "field"), WORDS("name", "namespace"));
        mutator->source = is_name ? FROM_NAME : FROM_NAMESPACE;
        return metadata;
    }
    mutator->value = constant->value;
    return constant;
}

void mutator_read_assign(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters)
{
    field_refuse_unknown(loader, parameters, WORDS("assign", "pathTests"));
    const policy_field *source = read_source(loader, mutator, parameters);
    const location_step *last = last_step(mutator);
    if (last->kind == STEP_EVERY_ITEM)
        field_error(loader, location_field(loader, parameters),
                    "can't append to a globbed list: name the item, or a field of each");
    else if (source && last->kind == STEP_KEYED_ITEM &&
             (mutator->value.kind != VALUE_OBJECT || !step_selects(last, mutator->value)))
        field_error(loader, source, "the location ends in an item, so this must be a `value` that has %s: %s",
                    loader_show(loader, last->name), loader_show(loader, last->key));
}

/* An API server would refuse every object that got an invalid one. */
static void check_entry(policy_loader *loader, const policy_mutator *mutator, const policy_field *location,
                        const policy_field *source)
{
    bool is_label = value_is_text(mutator->location.items[1].name, "labels");
    rego_text key = value_text(last_step(mutator)->name);
    if (!is_label_key(is_label ? key : text_lower(&loader->scratch, key)))
        field_error(loader, location, "%s is not a valid key of a label or an annotation",
                    loader_show(loader, value_string(key)));
    if (mutator->source == FROM_CONSTANT && field_expect(loader, source, VALUE_STRING) && is_label &&
        !is_label_value(value_text(mutator->value)))
        field_error(loader, source, "%s is not a valid label value", loader_show(loader, mutator->value));
    if (mutator->source == FROM_PROVIDER && !mutator->external.asks_for_user)
        field_error(loader, source,
                    "needs `dataSource: Username`, since there is no value at the location yet");
}

void mutator_read_metadata(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters)
{
    field_refuse_unknown(loader, parameters, WORDS("assign"));
    const policy_field *source = read_source(loader, mutator, parameters);
    const location_step *steps = mutator->location.items;
    if (mutator->location.count != 3 || !value_is_text(steps[0].name, "metadata") ||
        steps[1].kind != STEP_FIELD || steps[2].kind != STEP_FIELD ||
        !words_include(WORDS("labels", "annotations"), value_text(steps[1].name))) {
        field_error(
            loader, location_field(loader, parameters),
            "must be metadata.labels.KEY or metadata.annotations.KEY, with a KEY that has dots in quotes");
        return;
    }
    mutator->tests[2] = TEST_MUST_NOT_EXIST;
    if (source)
        check_entry(loader, mutator, location_field(loader, parameters), source);
}

/* ModifySet. */

void mutator_read_set(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters)
{
    field_refuse_unknown(loader, parameters, WORDS("operation", "values", "pathTests"));
    if (last_step(mutator)->kind != STEP_FIELD)
        field_error(loader, location_field(loader, parameters),
                    "must end in a list's name, not in one of its items");
    mutator->write =
        choose_or_first(loader, parameters, "operation", WORDS("merge", "prune")) ? WRITE_PRUNE : WRITE_MERGE;
    const policy_field *values = field_typed(loader, parameters, "values", VALUE_OBJECT);
    field_refuse_unknown(loader, values, WORDS("fromList"));
    rego_value list = mutator->value = field_required(loader, values, "fromList", VALUE_ARRAY)->value;
    mutator->as_set =
        value_set(loader->arena, arena_copy(loader->arena, list.items, value_count(list), sizeof list),
                  value_count(list));
}

/* AssignImage. */

#define HOST_PART "[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?"
#define PATH_PART "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
#define TAG ":\\w[-.\\w]{0,127}"
#define DIGEST "@[a-zA-Z][a-zA-Z0-9]*([-_+.][a-zA-Z][a-zA-Z0-9]*)*:[0-9a-fA-F]{32,}"

static rego_text read_image_part(policy_loader *loader, const policy_field *parameters, const char *name,
                                 const char *pattern, const char *expectation)
{
    const policy_field *field = field_typed(loader, parameters, name, VALUE_STRING);
    rego_text part = value_text(field->value);
    if (part.length && !pattern_matches(&loader->scratch, schema_pattern(loader, text_of(pattern)), part))
        field_error(loader, field, "must be %s, not %s", expectation, loader_show(loader, field->value));
    return part;
}

void mutator_read_image(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters)
{
    field_refuse_unknown(loader, parameters, WORDS("assignDomain", "assignPath", "assignTag", "pathTests"));
    if (last_step(mutator)->kind != STEP_FIELD)
        field_error(loader, location_field(loader, parameters), "must end in a field that holds an image");
    image_parts *parts = &mutator->image;
    mutator->write = WRITE_IMAGE;
    parts->domain = read_image_part(loader, parameters, "assignDomain",
                                    "^(localhost|" HOST_PART "(\\." HOST_PART ")+)(:[0-9]+)?$",
                                    "localhost or a host's name with a dot in it, and perhaps a port");
    parts->path = read_image_part(loader, parameters, "assignPath", "^" PATH_PART "(/" PATH_PART ")*$",
                                  "a repository's path in lower case");
    parts->tag = read_image_part(loader, parameters, "assignTag", "^(" TAG "|(" TAG ")?" DIGEST ")$",
                                 "a tag that starts with ':', or a digest that starts with '@'");
    if (!parts->domain.length && !parts->path.length && !parts->tag.length)
        field_error(loader, parameters, "must set assignDomain, assignPath or assignTag");
    if (!parts->domain.length && image_split(parts->path).domain.length)
        field_error(loader, field_member(loader, parameters, "assignPath"),
                    "starts like a domain, so each pass would add it again: put that part in assignDomain");
}
