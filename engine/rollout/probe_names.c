/* Whether a defect's `constraint` names a rule. */
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/rollout/probe_run.h"
#include "rego/library/ascii.h"

enum { LONGEST_AUTOGEN_NAME = 63 };

static bool is_same_rule(rego_text wanted, rego_text name)
{
    bool may_be_cut = name.length == LONGEST_AUTOGEN_NAME;
    if (text_equal(wanted, name))
        return true;
    for (const char *const *prefix = WORDS("autogen-", "cronjob-");
         *prefix && text_take_prefix(&name, text_of(*prefix)); prefix++)
        if (may_be_cut ? text_starts_with(wanted, name) : text_equal(wanted, name))
            return true;
    return false;
}

/* Each is "policy" or "policy/rule". Under `applyRules: One`, all the rules are one that has no name. */
static bool is_same_path(rego_text wanted, rego_text name, bool has_nameless_rules)
{
    rego_text policy = ascii_cut(&wanted, '/');
    return text_equal(policy, ascii_cut(&name, '/')) &&
           (!wanted.length || (name.length ? is_same_rule(wanted, name) : has_nameless_rules));
}

static bool is_kyverno_kind(rego_text name)
{
    return words_include(WORDS(cluster_policy_kind.name, namespaced_policy_kind.name,
                               validating_policy_kind.name, namespaced_validating_policy_kind.name),
                         name);
}

static bool names_kyverno_rule(const probe_defect *defect, const dry_run_remark *remark)
{
    bool has_kind = is_kyverno_kind(defect->constraint_kind);
    if (has_kind && remark->kind.length && !text_equal(defect->constraint_kind, remark->kind))
        return false;
    bool is_nameless =
        text_is(remark->kind, cluster_policy_kind.name) || text_is(remark->kind, namespaced_policy_kind.name);
    rego_text path = has_kind ? defect->constraint_name : defect->constraint;
    return is_same_path(path, remark->name, is_nameless) ||
           (text_equal(ascii_cut(&path, '/'), remark->home) && is_same_path(path, remark->name, is_nameless));
}

static bool names_constraint(const probe_defect *defect, rego_text kind, rego_text name)
{
    return text_equal(defect->constraint_name, name) &&
           (!kind.length || !defect->constraint_kind.length || text_equal(defect->constraint_kind, kind));
}

bool probe_names(const probe_defect *defect, const dry_run_remark *remark)
{
    if (remark->is_kyvernos)
        return names_kyverno_rule(defect, remark);
    size_t prefix = remark->is_generated ? strlen(GENERATED_NAME_PREFIX) : 0;
    return names_constraint(defect, remark->kind, remark->name) ||
           names_constraint(defect, remark->kind, text_slice(remark->name, prefix, remark->name.length));
}

bool probe_names_rule(const probe_defect *defect, const policy_rule *rule)
{
    dry_run_remark remark = dry_run_remark_of_rule(rule);
    return probe_names(defect, &remark);
}

rego_text probe_shown_name(const probe_defect *defect)
{
    return ascii_is_upper(ascii_at(defect->constraint, 0)) ? defect->constraint_name : defect->constraint;
}
