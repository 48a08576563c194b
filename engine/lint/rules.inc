/* RULE(identifier, code, is_mandatory, summary, fix). Codes are for ever. docs/reference/lint.md describes each. */
RULE(UNKNOWN_INPUT, "unknown-input", false, "The Rego reads a field that no input has.",
     "a policy gets input.review, which is an AdmissionRequest, and input.parameters")
RULE(UNDECLARED_PARAMETER, "undeclared-parameter", false, "A template reads a parameter that the schema lacks.",
     "declare it in openAPIV3Schema, or read one that is declared")
RULE(UNREAD_PARAMETER, "unread-parameter", false, "A parameter is never read.",
     "read it, or remove it")
RULE(UNKNOWN_PATH, "unknown-path", false, "A policy reads a path that none of the matched kinds has.",
     "see `kubectl explain` for the fields")
RULE(UNLIKELY_PATH, "unlikely-path", false, "The Rego reads a near miss of a built-in kind's path.",
     "name the kinds in the constraint's match")
RULE(UNKNOWN_LOCATION, "unknown-location", false, "A mutator writes a field that its kind lacks.",
     "see `kubectl explain` for the fields")
RULE(MISMATCHED_LOCATION, "mismatched-location", false, "A mutator takes a field for another type.",
     "see `kubectl explain` for its type")
RULE(UNKNOWN_RULE, "unknown-rule", false, "The Rego names a lib or a rule that the template lacks.",
     "add it to the template's libs")
RULE(TYPE_MISMATCH, "type-mismatch", false, "The Rego compares values of different types.",
     "compare values of one type")
RULE(WRONG_ARGUMENT, "wrong-argument", false, "An operation is given a value of the wrong type.",
     "give it a value of the type that it takes")
RULE(UNKNOWN_VALUE, "unknown-value", false, "A field is compared with a value that it never has.",
     "see `kubectl explain` for its values")
RULE(UNDEFINED_MESSAGE, "undefined-message", false, "A missing field drops a violation with its message.",
     "give the field a default with object.get")
RULE(UNDEFINED_NEGATION, "undefined-negation", false, "A `not` fails when a field inside it is missing.",
     "give the field a default with object.get")
RULE(MISSING_PARAMETER, "missing-parameter", false, "A constraint lacks a parameter that a rule needs.",
     "give it in the constraint, or give it a default in the schema")
RULE(UNREACHED_RULE, "unreached-rule", false, "No violation depends on a rule.", "use it, or remove it")
RULE(INVALID_REGEX, "invalid-regex", false, "A regular expression does not compile.",
     "use RE2's syntax, which has no lookaround, and write .* for a glob's *")
RULE(FORMAT_MISMATCH, "format-mismatch", false, "A format's verbs do not fit its arguments.",
     "give one argument for each verb; %v fits any value, and %% is a percent sign")
RULE(MISSING_MESSAGE, "missing-msg", false, "A violation has no msg that is a string.",
     "make each violation an object such as {\"msg\": \"what is wrong\"}")
RULE(UNCHECKED_CONTAINERS, "unchecked-containers", false, "Some of a Pod's containers are not checked.",
     "gather all three lists in one rule, and check that")
RULE(SCALE_BYPASS, "scale-bypass", false, "The scale subresource bypasses a limit on replicas.",
     "also match {apiGroups: [autoscaling], kinds: [Scale]}, and let a missing `spec.replicas` count as 0")
RULE(UNREAD_KIND, "unread-kind", false, "A matched kind lacks what the template reads.",
     "take the kind out of the match, or read the fields that it has")
RULE(ONE_VERSION_ONLY, "one-version-only", false, "Only some versions of a kind have a field.",
     "check the other version's fields too, or deny that version by testing the request's kind.version")
RULE(MISREAD_QUANTITY, "misread-quantity", false, "A quantity is read without Kubernetes' suffixes.",
     "read it, and what it is compared with, with units.parse")
RULE(NEVER_SENT, "never-sent", false, "No request brings a policy what it is about.",
     "list the operation in the policy's `operations`")
RULE(NEVER_IN_AUDIT, "never-in-audit", false, "Audit can never trip a rule.",
     "if that is meant, scope the constraint to validation.gatekeeper.sh and gator.gatekeeper.sh with "
     "scopedEnforcementActions")
RULE(TOO_COMPLEX, "too-complex", false, "The Rego is too large to follow.", "split the template")
RULE(UNUSED_TEMPLATE, "unused-template", false, "A template has no constraint.",
     "write a constraint, or add its file with -f")
RULE(KIND_CONFLICT, "kind-conflict", false, "A template's kind is the name of another's list.",
     "rename one of the two")
RULE(UNBOUND_POLICY, "unbound-policy", false, "A ValidatingAdmissionPolicy has no binding.",
     "write a ValidatingAdmissionPolicyBinding, or add its file with -f")
RULE(MISSING_POLICY, POLICY_MISSING_POLICY, true, "A binding has no policy.", "add the policy's file with -f")
RULE(EXPIRED_EXEMPTION, "expired-exemption", false, "An exemption has ended.",
     "remove it, or give it a later `expires`")
RULE(UNKNOWN_POLICY, "unknown-policy", false, "An exemption names no policy.",
     "correct the name, or add the policy's file with -f")
RULE(UNHEEDED_EXEMPTION, "unheeded-exemption", false, "The API server enforces an exempted constraint.",
     "have the constraint deny at validation.gatekeeper.sh too")
RULE(UNGUARDED_FIELD, "unguarded-field", false, "The CEL reads an optional field without has().",
     "test it with has() first, or read it with .? and give .orValue() a default")
RULE(UNGIVEN_PARAMETERS, "ungiven-parameters", false, "A binding and its policy disagree about parameters.",
     "give the policy a paramKind and the binding a paramRef, or neither")
RULE(NEWER_FUNCTION, "newer-function", false, "An API server may refuse a function as too new.",
     "use macros instead, unless the cluster runs Kubernetes 1.35 or later")
RULE(MISSING_TEMPLATE, "missing-template", true, "A constraint has no template.",
     "add the template's file with -f")
RULE(IMPOSSIBLE_MATCH, "impossible-match", false, "Nothing can meet a match, or one of its kinds.",
     "see `kubectl api-resources` for the groups and kinds")
RULE(UNKNOWN_KIND, "unknown-kind", false, "A match names a kind that Kubernetes does not serve.",
     "see `kubectl api-resources` for the groups and kinds")
RULE(INVALID_SCOPE, "invalid-scope", false, "A match's scope is misspelt.",
     "write Cluster, Namespaced or \"*\"")
RULE(UNSUPPORTED, POLICY_UNSUPPORTED, true, "Portcullis does not run this kind of policy.",
     "leave it out of the input")
RULE(NEAR_MISS, POLICY_NEAR_MISS, false, "An apiVersion is nearly one of Gatekeeper's.",
     "correct the apiVersion")
RULE(PRUNED_NULL, "pruned-null", false, "An API server would drop or refuse a null.",
     "give it a value, indent what belongs under it, or remove it")
RULE(DUPLICATE_KEY, "duplicate-key", false, "A mapping has a key twice.", "merge the two, or remove one")
RULE(UNQUOTED_STRING, "unquoted-string", false, "YAML reads a string as a boolean or a number.",
     "put it in quotes")
RULE(SUSPECT_YAML, "suspect-yaml", false, "The YAML does not say what it seems to.", "retype it")
RULE(ABSENT_PARAMETERS, "absent-parameters", false, "Without parameters, Gatekeeper applies no defaults.",
     "add `parameters: {}` to the spec, or `default: {}` to the root of the schema")
RULE(GATEKEEPER_REFUSES, POLICY_GATEKEEPER_REFUSES, false, "It loads here, but Gatekeeper would refuse it.",
     "change it if the file must load in Gatekeeper too")
RULE(UNIMPORTED_LIB, "unimported-lib", false, "Gatekeeper would not find a lib that is not imported.",
     "import the lib, and use the imported name")
RULE(UNKNOWN_FIELD, POLICY_UNKNOWN_FIELD, false, "A field has no effect.",
     "check its spelling and indentation, or remove it")
RULE(DUPLICATE_RESOURCE, POLICY_DUPLICATE, false, "Two resources have one name.", "rename or remove one")
RULE(UNIMPLEMENTED, POLICY_UNIMPLEMENTED, false, "Portcullis does not implement a resource.",
     "remove it, or leave it to Gatekeeper")
RULE(NOT_ENFORCED, POLICY_NOT_ENFORCED, false, "A constraint is enforced nowhere.",
     "add the enforcement point validation.gatekeeper.sh")
RULE(SUSPECT_REGO, "suspect-rego", false, "The Rego does not say what it seems to.",
     "import the keyword, or use Rego v1")
RULE(INVALID_REGO, "invalid-rego", true, "The Rego does not compile.", "correct the Rego")
RULE(INVALID_CEL, POLICY_INVALID_CEL, true, "The CEL does not compile.", "correct the expression")
RULE(INVALID_JMESPATH, POLICY_INVALID_JMESPATH, true, "The JMESPath does not compile.", "correct the expression")
RULE(UNKNOWN_VARIABLE, POLICY_UNKNOWN_VARIABLE, false, "A Kyverno rule names a variable that it does not have.",
     "add it to the rule's context, or correct the name")
RULE(IDLE_EXCEPTION, "idle-exception", false, "A PolicyException names no policy, or no rule of it.",
     "correct the name, or add the policy's file with -f")
RULE(KYVERNO_REFUSES, POLICY_KYVERNO_REFUSES, false, "Portcullis runs it, but Kyverno would refuse it.",
     "change it if the file must load in Kyverno too")
RULE(INVALID_RESOURCE, "invalid-resource", true, "A template, a constraint or the like does not load.",
     "correct the field")
RULE(INVALID_WAIVER, "invalid-ignore", false, "A comment silences no known code.",
     "write `# portcullis:ignore CODE`, with the code that is shown beside the finding")
