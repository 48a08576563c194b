/* Autogen: a rule on Pods is repeated for the workloads that make them, so that those are refused too. */
#include "engine/dialects/kyverno/policy_private.h"
#include "engine/object/workloads.h"
#include "rego/library/ascii.h"
#include "rego/library/go_strings.h"

enum { LONGEST_NAME = 63 };

#define CONTROLLERS "pod-policies.kyverno.io/autogen-controllers"

static const char *const template_paths[FORM_COUNT] = {"", "spec.template", "spec.jobTemplate.spec.template"};

rego_text autogen_name(rego_arena *arena, rego_text rule_name, bool for_cron_jobs)
{
    return utf8_truncate(text_of(arena_format(arena, "autogen-%s%.*s", for_cron_jobs ? "cronjob-" : "",
                                              TEXT_ARGUMENTS(rule_name))),
                         LONGEST_NAME);
}

workload_set autogen_workloads_of(autogen_form form, workload_set wanted)
{
    workload_set found = 0;
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        found |= strcmp(workload_kinds[i].pod_path, template_paths[form]) ? 0 : 1U << i;
    return found & wanted;
}

/* Which rules. */

static workload_set workload_named(rego_text kind)
{
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        if (text_is(kind, workload_kinds[i].kind))
            return 1U << i;
    return 0;
}

static bool has_pods(const kind_selectors *kinds, bool or_their_subresources)
{
    VECTOR_EACH(selector, kinds)
        if (text_is(selector->kind, "Pod") && (or_their_subresources || !selector->subresource.length))
            return true;
    return false;
}

static workload_set read_controllers(policy_loader *loader)
{
    const policy_field *field = field_member(
        loader, field_member(loader, field_member(loader, loader->root, "metadata"), "annotations"),
        CONTROLLERS);
    if (!field_is_set(field) || value_is_text(field->value, "all"))
        return ~0U;
    workload_set chosen = 0;
    for (rego_text rest = value_text(field->value); rest.length;) {
        rego_text kind = unicode_trim(ascii_cut(&rest, ','));
        chosen |= workload_named(kind);
        if (!workload_named(kind) && !text_is(kind, "none") && !text_is(kind, "Pod"))
            field_report(loader, field, SEVERITY_WARNING, POLICY_UNKNOWN_FIELD,
                         "%s is no kind that makes Pods", loader_show(loader, value_string(kind)));
    }
    return chosen;
}

workload_set autogen_choose(policy_loader *loader, const filter_block *blocks, size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        VECTOR_EACH(filter, &blocks[i].filters) {
            if (filter->name.length || filter->names.count || filter->labels.is_set ||
                value_is_defined(filter->annotations) ||
                (filter->kinds.count > 1 && has_pods(&filter->kinds, true)))
                return 0;
            VECTOR_EACH(selector, &filter->kinds)
                is_needed |= text_is(selector->written, "Pod") || workload_named(selector->written);
        }
    return is_needed ? read_controllers(loader) : 0;
}

static kind_selectors select_workloads(rego_arena *arena, workload_set workloads)
{
    kind_selectors kinds = {0};
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        if (workloads & 1U << i)
            VECTOR_PUSH(arena, &kinds,
                        {.group = text_of(workload_kinds[i].group),
                         .version = TEXT("v1"),
                         .kind = text_of(workload_kinds[i].kind)});
    return kinds;
}

/* Returns whether the block was about Pods. A filter for other kinds has no template to look at. */
static bool redirect(rego_arena *arena, filter_block *block, kind_selectors workloads)
{
    filter_block redirected = {.needs_all = block->needs_all};
    bool was_about_pods = false;
    VECTOR_EACH(written, &block->filters) {
        request_filter filter = *written;
        was_about_pods |= has_pods(&written->kinds, false);
        filter.kinds = has_pods(&written->kinds, false) ? workloads : filter.kinds;
        if (block->needs_all || !filter.kinds.count || filter.kinds.items == workloads.items)
            VECTOR_PUSH(arena, &redirected.filters, filter);
    }
    *block = redirected;
    return was_about_pods;
}

bool autogen_redirect(rego_arena *arena, filter_block *match, filter_block *exclude, workload_set workloads)
{
    kind_selectors kinds = select_workloads(arena, workloads);
    filter_block others = {0};
    VECTOR_EACH(filter, &exclude->filters)
        if (filter->kinds.count && !has_pods(&filter->kinds, false))
            VECTOR_PUSH(arena, &others.filters, *filter);
    if (!redirect(arena, exclude, kinds) && others.filters.count)
        return false;
    for (size_t i = 0; !exclude->needs_all && i < others.filters.count; i++)
        VECTOR_PUSH(arena, &exclude->filters, others.filters.items[i]);
    return redirect(arena, match, kinds);
}

/* Rewriting, which goes by the text alone. */

static rego_text rewrite_text(rego_arena *arena, rego_text text, const char *template_path,
                              rewrite_style style)
{
    if (!text_contains(text, "bject."))
        return text;
    const char *root = style == REWRITE_VARIABLES ? "request." : "";
    for (const char *const *object = WORDS("object", "oldObject"); *object; object++) {
        const char *start = arena_format(arena, "%s%s", root, *object);
        for (const char *const *part = WORDS("spec", "metadata"); *part; part++)
            text = strings_replace(arena, text, text_of(arena_format(arena, "%s.%s", start, *part)),
                                   text_of(arena_format(arena, "%s.%s.%s", start, template_path, *part)),
                                   SIZE_MAX);
        if (style == REWRITE_CEL_POLICY)
            text = strings_replace(
                arena, text, text_of(arena_format(arena, "%s.%s.metadata.namespace", start, template_path)),
                text_of(arena_format(arena, "%s.metadata.namespace", start)), SIZE_MAX);
    }
    return text;
}

rego_value autogen_rewrite(rego_arena *arena, rego_value value, autogen_form form, rewrite_style style)
{
    if (value.kind == VALUE_STRING)
        return value_string(rewrite_text(arena, value_text(value), template_paths[form], style));
    if (value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = autogen_rewrite(arena, value.items[i], form, style);
        return value_array(items, value.length);
    }
    if (value.kind != VALUE_OBJECT)
        return value;
    rego_member *members = ARENA_ARRAY(arena, rego_member, value.length);
    for (size_t i = 0; i < value.length; i++)
        members[i] = (rego_member){autogen_rewrite(arena, value.members[i].key, form, style),
                                   autogen_rewrite(arena, value.members[i].value, form, style)};
    return value_object(arena, members, value.length);
}

rego_value autogen_rewrite_rule(rego_arena *arena, rego_value rule, autogen_form form)
{
    rule = autogen_rewrite(arena, rule, form,
                           value_at(rule, "validate.cel").kind == VALUE_OBJECT ? REWRITE_CEL_RULE
                                                                               : REWRITE_VARIABLES);
    rego_value pattern = value_at(rule, "validate.pattern"),
               alternatives = value_at(rule, "validate.anyPattern");
    if (pattern.kind > VALUE_NULL)
        return object_with(arena, rule, "validate.pattern",
                           object_with(arena, value_undefined(), template_paths[form], pattern));
    if (alternatives.kind != VALUE_ARRAY)
        return rule;
    rego_value *moved = ARENA_ARRAY(arena, rego_value, alternatives.length);
    for (size_t i = 0; i < alternatives.length; i++)
        moved[i] = object_with(arena, value_undefined(), template_paths[form], alternatives.items[i]);
    return object_with(arena, rule, "validate.anyPattern", value_array(moved, alternatives.length));
}
