"""Each mistake gives exactly its finding, at its place, and its corrected twin gives none.

A row is one input, in which «wrong¦right» is what differs between the two, and ‸ is where the finding points.
"""
import json
import re
import textwrap

import pytest
from support import documents

POD = '{apiGroups: [""], kinds: [Pod]}'
DEPLOYMENT = "{apiGroups: [apps], kinds: [Deployment]}"
OBJECT = "input.review.object"
ALSO_REFUSED = ", and refused"
PREFIXES = "{prefixes: {type: array, items: {type: string}}}"
USES_PREFIXES = f"startswith({OBJECT}.metadata.name, input.parameters.prefixes[_])"
CONTAINERS = f"""
containers[c] {{ c := {OBJECT}.spec.containers[_] }}
containers[c] {{ c := {OBJECT}.spec.initContainers[_] }}
containers[c] {{ c := {OBJECT}.spec.ephemeralContainers[_] }}
"""
WIDGET = "{apiGroups: [example.com], kinds: [Widget]}"
WIDGET_CRD = """---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      subresources: {scale: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                colour: {type: string}
                replicas: {type: integer}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
"""


def template(body=f"not {OBJECT}.metadata.labels.owner", rules="", head='{"msg": "refused"}', properties="{}",
             schema=None, lib="", version="v1", imports=""):
    return documents.template(f"{imports}\nviolation[{head}] {{\n  {body}\n}}\n{rules}\n",
                              schema or f"{{type: object, properties: {properties}}}", version, lib)


def constraint(kinds=POD, match="", spec="", api_version="constraints.gatekeeper.sh/v1beta1"):
    return f"""---
apiVersion: {api_version}
kind: Rule
metadata:
  name: first
spec:
  match:
    kinds: [{kinds}]
    {match}
  {spec}
"""


def assign(location, value, group='""', kind="Pod"):
    return f"""\
apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata: {{name: first}}
spec:
  applyTo: [{{groups: [{group}], versions: [v1], kinds: [{kind}]}}]
  location: {location}
  parameters: {{assign: {{value: {value}}}}}
"""


def policy(*arguments, kinds=POD, match="", spec="", **options):
    return template(*arguments, **options) + constraint(kinds, match, spec)


def with_prefixes(parameters, body=USES_PREFIXES, **options):
    return policy(body, properties=PREFIXES, spec=f"parameters: {parameters}", **options)


def v1_policy(rules):
    rego = textwrap.indent("package rule\n" + rules, " " * 14)
    source = "      code:\n        - engine: Rego\n          source:\n            version: v1\n            rego: |\n"
    return template().split("      rego: |")[0] + source + rego + "\n" + constraint()


def matches_prefix(pattern):
    return f"regex.match({pattern}, {OBJECT}.metadata.name)"


def formats(call):
    return policy(f"msg := {call}", head='{"msg": msg}')


def uses_helper(body, lib):
    return policy(body, imports="import data.lib.helpers", lib=lib)


SCOPED = ("enforcementAction: scoped\n  scopedEnforcementActions: "
          "[{action: deny, enforcementPoints: [{name: validation.gatekeeper.sh}]}]")


def needs_request(body, rules=""):
    return policy(body, rules, spec=f"«¦{SCOPED}»").replace("violation[", "‸violation[")


# name: (severity and code, part of the message or the fix, input)
MISTAKES = {
    "misspelt parameter": ("error undeclared-parameter", "did you mean `prefixes`?", with_prefixes(
        "{prefixes: [a]}", USES_PREFIXES + '; input.parameters.‸«prefixs¦prefixes»[_] != ""')),
    "misspelt parameter in object.get": ("error undeclared-parameter", "`prefixes`", with_prefixes(
        "{prefixes: [a]}", USES_PREFIXES + '; object.get(input, ["parameters", ‸"«prefixs¦prefixes»"], [])')),
    "misspelt parameter under a legacy schema": ("error undeclared-parameter", "`prefixes`", with_prefixes(
        "{prefixes: [a]}", USES_PREFIXES + "; input.parameters.‸«prefixs¦prefixes»", version="v1beta1")),
    "misspelt field of a parameter's items": ("error undeclared-parameter", "`limit`", policy(
        "r := input.parameters.ranges[_]; r.limit > r.‸«limt¦limit»", spec="parameters: {ranges: [{limit: 1}]}",
        properties="{ranges: {type: array, items: {type: object, properties: {limit: {type: integer}}}}}")),
    "parameter never read": ("warning unread-parameter", "`spare`", policy(
        "input.parameters.used«¦; input.parameters.spare»", spec="parameters: {used: a, spare: b}",
        properties="{used: {type: string}, ‸spare: {type: string}}")),
    "parameter given but never read": ("warning unread-parameter", "`prefixes`", with_prefixes(
        "{‸«prefixs¦prefixes»: [a]}", version="v1beta1")),
    "input.request": ("error unknown-input", "did you mean `review`?", policy(
        "input.‸«request¦review».object.spec.hostNetwork")),
    "review without object": ("error unknown-input", "`input.review.object.metadata`", policy(
        "not input.review.‸«¦object.»metadata.labels.owner")),

    "misspelt field": ("error unknown-path", "did you mean `containers`?", policy(
        f"count({OBJECT}.spec.‸«contianers¦containers») > 1")),
    "through a variable": ("error unknown-path", "did you mean `name`?", policy(
        'c := containers[_]; c.‸«nmae¦name» == "a"', CONTAINERS)),
    "through a variable bound later": ("error unknown-path", "`name`", policy(
        'c.‸«nmae¦name» == "a"; c = containers[_]', CONTAINERS)),
    "through an argument": ("error unknown-path", "`name`", policy(
        "is_bad(containers[_])", CONTAINERS + 'is_bad(c) { c.‸«nmae¦name» == "a" }')),
    "through a result": ("error unknown-path", "`hostPID`", policy(
        f"spec_of({OBJECT}).‸«hostPid¦hostPID»", "spec_of(o) = o.spec")),
    "through a lib": ("error unknown-path", "`hostPID`", uses_helper(
        "helpers.is_bad(input.review)", "is_bad(r) { r.object.spec.‸«hostPid¦hostPID» }")),
    "through a comprehension": ("error unknown-path", "`hostPath`", policy(
        f"all := [v | v := {OBJECT}.spec.volumes[_]]; all[_].‸«hostpath¦hostPath»")),
    "through object.get": ("error unknown-path", "`runAsUser`", policy(
        f'object.get({OBJECT}.spec, "securityContext", {{}}).‸«runAsUsr¦runAsUser» == 0')),
    "through a key that is an argument": ("error unknown-path", "`hostPID`", policy(
        f'has({OBJECT}.spec, ‸"«hostPid¦hostPID»")', "has(o, key) { o[key] }")),
    "through a key in a list": ("error unknown-path", "`hostPID`", policy(
        f'{OBJECT}.spec[["hostIPC", ‸"«hostPid¦hostPID»"][_]]')),
    "through a key that is asked of a set": ("error unknown-path", "`name`", policy(
        'bad[{"field": "volumes", "name": _}]',
        f'bad[{{"field": field, "name": name}}] {{ name := {OBJECT}.spec[field][_].‸«nmae¦name» }}')),
    "through some and every": ("error unknown-path", "`path`", v1_policy(
        f'violation contains {{"msg": "no"}} if {{\n  some [_, v] in [[1, {OBJECT}.spec.volumes]]\n'
        '  every each in v { each.hostPath.‸«pth¦path» }\n}')),
    "list without an index": ("error unknown-path", "volumes[_].name", policy(f"{OBJECT}.spec.volumes«¦[_]».‸name")),
    "level left out": ("error unknown-path", "`securityContext.runAsUser`", policy(
        f"{OBJECT}.spec.«¦securityContext.»‸runAsUser == 0")),
    "misspelt resource": ("error unknown-path", "`memory`", policy(
        f"not {OBJECT}.spec.resources.limits.‸«mmeory¦memory»")),
    "path of a Pod in a Deployment": ("error unknown-path", "does not exist in Deployment", policy(
        f"{OBJECT}.spec.«¦template.spec.»‸hostNetwork", kinds=DEPLOYMENT)),
    "metadata of an unknown kind": ("error unknown-path", "`labels`", policy(
        f"{OBJECT}.metadata.‸«lables¦labels».owner", kinds=WIDGET)),
    "field of a CRD": ("error unknown-path", "`colour`", policy(
        f"{OBJECT}.spec.‸«color¦colour» == {OBJECT}.spec.extra.anything", kinds=WIDGET) + WIDGET_CRD),
    "field in the inventory": ("error unknown-path", "`selector`", policy(
        "data.inventory.namespace[_].v1.Service[_].spec.‸«selecter¦selector»")),
    "root of the inventory": ("error unknown-path", "`namespace`", policy("data.inventory.‸«namespaces¦namespace»[_]")),
    "near miss when any kind matches": ("warning unlikely-path", "`containers`", policy(
        f"count({OBJECT}.spec.‸«contianers¦containers») > 1", kinds="")),
    "rule that no lib has": ("error unknown-rule", "`banned`", uses_helper(
        f"‸helpers.«baned¦banned»[{OBJECT}.metadata.name]", 'banned = {"a"}')),

    "version as the group": ("error impossible-match", 'apiGroups: [""]', policy(
        kinds='{apiGroups: [‸"«v1¦»"], kinds: [Pod]}')),
    "core as the group": ("error impossible-match", 'apiGroups: [""]', policy(
        kinds='{apiGroups: [‸"«core¦»"], kinds: [Pod]}')),
    "Pod in apps": ("error impossible-match", 'apiGroups: [""]', policy(
        kinds='{apiGroups: ["«apps¦»"], kinds: [‸Pod]}')),
    "group with a version": ("error impossible-match", 'apiGroups: ["apps"]', policy(
        kinds="{apiGroups: [‸apps«/v1¦»], kinds: [Deployment]}")),
    "no such group, any kind": ("error impossible-match", '"core"', policy(kinds='{apiGroups: [‸"«core¦»"]}')),
    "one kind of two": ("error impossible-match", "Deployment", policy(
        kinds='{apiGroups: [""«¦, apps»], kinds: [Pod, ‸Deployment]}')),
    "plural": ("error impossible-match", "did you mean `Pod`?", policy(
        kinds='{apiGroups: [""], kinds: [‸«pods¦Pod»]}')),
    "plural in any group": ("error impossible-match", "`Pod`", policy(kinds="{kinds: [‸«pods¦Pod»]}")),
    "plural of a CRD": ("error impossible-match", "`Widget`", policy(
        kinds="{apiGroups: [example.com], kinds: [‸«widgets¦Widget»]}") + WIDGET_CRD),
    "misspelt kind": ("error impossible-match", "`Deployment`", policy(
        kinds="{apiGroups: [apps], kinds: [‸«Deploymnet¦Deployment»]}")),
    "misspelt kind in any group": ("warning unknown-kind", "`Deployment`", policy(
        kinds="{kinds: [‸«Deploymnet¦Deployment»]}")),
    "retired group": ("warning unknown-kind", "networking.k8s.io", policy(
        kinds="{apiGroups: [extensions«¦, networking.k8s.io»], kinds: [‸Ingress]}")),
    "misspelt scope": ("error invalid-scope", "`Namespaced`", policy(match="scope: ‸«Namespace¦Namespaced»")),
    "scope of no kind": ("error impossible-match", "namespaced", policy(match="scope: ‸«Cluster¦Namespaced»")),
    "every namespace excluded": ("error impossible-match", "excludedNamespaces", policy(
        match='‸namespaces: [kube-system«¦, shop»]\n    excludedNamespaces: ["kube-*"]')),
    "near-miss apiVersion": ("error near-miss-api-version", "`constraints.gatekeeper.sh/v1beta1`", (
        policy() + constraint(api_version="‸constraint«¦s».gatekeeper.sh/v1beta1").replace("first", "second"))),

    "regex in the Rego": ("error invalid-regex", "missing closing )", policy(matches_prefix('‸"^(a«¦)»"'))),
    "regex through an argument": ("error invalid-regex", "(?", policy(
        'named(‸"«(?!a)¦[^a]»")', f"named(p) {{ {matches_prefix('p')} }}")),
    "regex in a parameter": ("error invalid-regex", "input.parameters.prefixes[_]", with_prefixes(
        '{prefixes: [a, ‸"«¦.»*.example.com"]}', matches_prefix("input.parameters.prefixes[_]"))),
    "regex formatted from a parameter": ("error invalid-regex", "missing closing ]", with_prefixes(
        '{prefixes: [‸"[a«¦]»"]}', matches_prefix('sprintf("^(%s)$", [input.parameters.prefixes[_]])'))),
    "regex joined from a parameter": ("error invalid-regex", "missing closing ]", with_prefixes(
        '{prefixes: [‸"[a«¦]»"]}', matches_prefix('concat("", ["^", input.parameters.prefixes[_]])'))),
    "too few arguments": ("warning format-mismatch", "2 verbs for 1 argument", formats(
        '‸sprintf("%v is %5.1f%%", ["a"«¦, 1.5»])')),
    "too many arguments": ("warning format-mismatch", "1 verb for 2", formats('‸sprintf("%v«¦ %v»", [1, 2])')),
    "verb for another type": ("warning format-mismatch", "%d does not fit argument 1", formats(
        f'‸sprintf("«%d¦%s»", [{OBJECT}.metadata.name])')),
    "bare percent sign": ("warning format-mismatch", "no verb", formats('‸sprintf("%v«%¦%%»", [1])')),
    "message for msg": ("error missing-msg" + ALSO_REFUSED, "`msg` for `message`", policy(
        head='{"«message¦msg»": "no"}').replace("violation[", "‸violation[")),
    "violation that is a string": ("error missing-msg" + ALSO_REFUSED, "no `msg`", policy(
        'msg := sprintf("%v", [1])', head='«msg¦{"msg": msg}»').replace("violation[", "‸violation[")),
    "msg that is no string": ("error missing-msg", "not a string", policy(head='{"msg": «["no"]¦"no"»}').replace(
        "violation[", "‸violation[")),

    "null parameter": ("error pruned-null", "`prefixes` is null", with_prefixes("\n    ‸prefixes:«¦ []»")),
    "null in a match": ("error pruned-null", "`namespaces` is null", policy(match="‸namespaces:«¦ [shop]»")),
    "null item": ("error pruned-null", "item is null", with_prefixes("{prefixes: [‸«~¦a»]}")),
    "duplicate key": ("error duplicate-key", "namespaces", policy(
        match="namespaces: [a]\n    ‸«namespaces¦excludedNamespaces»: [b]")),
    "unquoted no": ("error unquoted-string", 'write "no"', with_prefixes('{prefixes: [‸«no¦"no"»]}')),
    "unquoted on": ("error unquoted-string", "boolean true", policy(
        match='labelSelector: {matchLabels: {audit: ‸«on¦"on"»}}')),
    "unquoted 1.10": ("error unquoted-string", "number 1.1", with_prefixes('{prefixes: [‸«1.10¦"1.10"»]}')),
    "unquoted 1.10 with no schema": ("warning unquoted-string", "number 1.1", policy(
        "input.parameters.version", version="v1beta1", spec='parameters: {version: ‸«1.10¦"1.10"»}')),
    "unquoted key": ("warning unquoted-string", 'key on as "true"', policy(
        match='labelSelector: {matchLabels: {‸«on¦"on"»: a}}')),
    "unquoted in an enum": ("error unquoted-string", 'write "off"', policy(
        "input.parameters.mode", properties='{mode: {type: string, enum: [auto, ‸«off¦"off"»]}}',
        spec="parameters: {mode: auto}")),
    "unquoted in a manifest": ("warning unquoted-string", 'write "no"', policy() + (
        '---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {debug: ‸«no¦"no"»}\n')),
    "no-break space": ("warning suspect-yaml", "U+00A0", policy() + (
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  ‸debug:«\u00a0¦ »a\n")),
    "defaults without parameters": ("warning absent-parameters", "default of `limit`", template(
        "input.parameters.limit", properties="{limit: {type: integer, default: 3}}") + constraint(
        spec="«¦parameters: {}»").replace("\nspec:", "\n‸spec:")),
    "required without parameters": ("error invalid-resource", '"limit"', template(
        "input.parameters.limit", schema="{type: object, required: [limit], properties: {limit: {type: integer}}}")
        + constraint(spec="«¦parameters: {limit: 1}»").replace("\nspec:", "\n‸spec:")),

    "containers alone": ("warning unchecked-containers", "`initContainers` or `ephemeralContainers`", policy(
        f'«{OBJECT}.spec.‸containers¦containers»[_].image == "a"', f"«¦{CONTAINERS}»")),
    "no ephemeral containers": ("warning unchecked-containers", "not `ephemeralContainers`", policy(
        f'{OBJECT}.spec[‸["containers", "initContainers"«¦, "ephemeralContainers"»][_]][_].image == "a"')),
    "no init containers in a workload": ("warning unchecked-containers", "not `initContainers`", policy(
        f's := {OBJECT}.spec.template.spec; array.concat(s.‸containers, «[]¦s.initContainers»)[_].image == "a"',
        kinds=DEPLOYMENT)),
    "scale": ("warning scale-bypass", "Deployment", policy(
        f"{OBJECT}.spec.replicas > 3", kinds=DEPLOYMENT + "«¦, {apiGroups: [autoscaling], kinds: [Scale]}»").replace(
        "    kinds:", "    ‸kinds:")),
    "scale of a CRD": ("warning scale-bypass", "Widget", policy(
        f"{OBJECT}.spec.replicas > 3", kinds=WIDGET + "«¦, {kinds: [Scale]}»").replace("    kinds:", "    ‸kinds:")
        + WIDGET_CRD),
    "audit has no operation": ("warning never-in-audit", '"UPDATE"', needs_request(
        "is_update(input.review)", 'is_update(r) { r.operation == "UPDATE" }')),
    "audit has no user": ("warning never-in-audit", "userInfo.username", needs_request(
        'input.review.userInfo.username != "admin"')),
    "audit has no old object": ("warning never-in-audit", "oldObject", needs_request(
        "changed[_]", f"changed[k] {{ input.review.oldObject.metadata.labels[k] != {OBJECT}.metadata.labels[k] }}")),
    "template with no constraint": ("warning unused-template", "Rule", template().replace(
        "kind: Con", "kind: ‸Con") + f"«¦{constraint()}»"),
    "a kind that is another's list": ("warning kind-conflict", "list of Rule", template() + constraint() + "---\n" + (
        template().replace("kind: Con", "kind: ‸Con") + constraint()).replace("Rule", "Rule«List¦Set»").replace(
        "name: rule", "name: rule«list¦set»")),
    "constraint with no template": ("error missing-template", "none defines", f"«¦{template()}»" + constraint().replace(
        "apiVersion", "‸apiVersion")),
    "schema with no type": ("warning gatekeeper-refuses", "type: object", policy(
        schema="{«description: a¦type: object»}").replace("openAPI", "‸openAPI")),
    "import rego.v1": ("warning gatekeeper-refuses", "rego.v1", v1_policy(
        '«‸import rego.v1¦»\nviolation contains {"msg": "no"} if input.review.name == "a"')),
    "lib that is not imported": ("warning unimported-lib", "data.lib.helpers.banned", uses_helper(
        "count(‸«data.lib.¦»helpers.banned) > 0", 'banned = {"a"}')),
    "Rego that does not compile": ("error invalid-rego", "unsafe", policy("‸«total¦1» > 0")),
    "unknown action": ("error invalid-resource", 'did you mean "deny"?', policy(
        spec="‸enforcementAction: «Deny¦deny»")),
    "unknown field of a template": ("warning unknown-field", '"libs"', policy().replace(
        "      rego: |", "      ‸«lib¦libs»: []\n      rego: |")),
    "two of one name": ("error duplicate-resource", "first", policy() + constraint(DEPLOYMENT).replace(
        "first", "«first¦second»").replace("apiVersion", "‸apiVersion")),
    "enforced nowhere": ("warning not-enforced", "vap.k8s.io", policy(
        spec=SCOPED.replace("scopedE", "‸scopedE").replace("validation.gatekeeper.sh", "«vap.k8s.io¦'*'»"))),
    "kind from a later Gatekeeper": ("warning unimplemented-resource", "Novelty", policy() + (
        "«---\n‸apiVersion: future.gatekeeper.sh/v1\nkind: Novelty\nmetadata: {name: a}\n¦»")),
    "misspelt location": ("error unknown-location", "imagePullPolicy", assign(
        '‸"spec.containers[name: *].«imagePulPolicy¦imagePullPolicy»"', "Always")),
    "location from a later Kubernetes": ("warning unknown-location", "quantumTunnel", assign(
        '‸"spec.«quantumTunnel¦hostname»"', "a")),
    "location of another kind": ("warning unknown-location", "Deployment has no field `hostNetwork`", assign(
        '‸"spec.«¦template.spec.»hostNetwork"', "false", "apps", "Deployment")),
    "location in a custom kind": ("error unknown-location", "`size`", assign(
        '‸"spec.«¦extra.»size"', "1", "example.com", "Widget") + WIDGET_CRD),
    "misspelt field in a value": ("error unknown-location", "runAsNonRoot", assign(
        "spec.securityContext", "{«runAsNotRoot¦runAsNonRoot»: ‸true}")),
    "list with no selector": ("error mismatched-location", "[name: *]", assign(
        '‸"spec.containers«¦[name: *]».image"', "a")),
    "selector of the wrong type": ("error mismatched-location", "the key of", assign(
        '‸"spec.containers[name: *].ports[containerPort: «\'80\'¦80»].name"', "http")),
    "value of the wrong type": ("error mismatched-location", "quotes", assign(
        '"spec.containers[name: *].env[name: PORT].value"', "‸«80¦'80'»")),
    "applyTo in no served version": ("warning unknown-kind", "v1", assign("spec.hostname", "a").replace(
        "versions: [v1]", "versions: ‸[«v2¦v1»]")),
    "match apart from applyTo": ("error impossible-match", "applyTo", assign("spec.hostname", "a") + (
        f"  match:\n    ‸kinds: [«{DEPLOYMENT}¦{POD}»]\n")),
    "keyword that is not imported": ("warning suspect-rego", "`if`", policy(
        "is_named(1)", 'is_named(_) ‸if { input.review.name == "a" }', imports="«¦import future.keywords.if»")),
    "item named as its collection": ("warning suspect-rego", "use another name", policy(
        'parts(input.review.name)[_] == "a"', 'parts(x) = [«x¦y» | some ‸«x¦y» in split(x, "-")]',
        imports="import future.keywords.in")),
    "variable built from itself": ("warning suspect-rego", "never holds", policy(
        'pod = input.review.object; ‸«own¦copy» = {"kind": «own¦pod».kind}')),
    "misspelt code in a comment": ("warning invalid-ignore", "`unknown-path`", policy(
        match="‸# portcullis:ignore «unknown-pth¦unknown-path»")),
}

# What looks like one of the above, and is right.
SOUND = {
    "a field that one of the kinds has": policy(
        f"{OBJECT}.spec.hostNetwork; {OBJECT}.spec.paused", kinds=f"{POD}, {DEPLOYMENT}"),
    "a field that one of the callers has": policy(
        f"user({OBJECT}.spec) != user({OBJECT}.metadata)", "user(x) = x.securityContext.runAsUser"),
    "an origin that is not known": policy(
        f"named({OBJECT}.spec); named(json.unmarshal({OBJECT}.metadata.annotations.a))", "named(x) { x.nmae }"),
    "a branch for a kind that is not matched": policy(
        f'{OBJECT}.kind == "Pod"; {OBJECT}.spec.hostPID',
        f'violation[{{"msg": "b"}}] {{ {OBJECT}.kind == "Deployment"; {OBJECT}.spec.template.spec.hostPID }}'),
    "a branch for a custom kind": policy(
        f"{OBJECT}.spec.hostPID", f'violation[{{"msg": "b"}}] {{ {OBJECT}.kind == "Widget"; {OBJECT}.spec.gears }}'),
    "a helper for Pods and workloads": policy(
        "spec.hostPID", f"spec = s {{ s := {OBJECT}.spec.template.spec }} else = {OBJECT}.spec"),
    "a custom kind with no CRD": policy(f"{OBJECT}.spec.contianers", kinds=WIDGET),
    "a custom kind named like a built-in one": policy(
        f"{OBJECT}.spec.traffic", kinds="{apiGroups: [serving.example.com], kinds: [Service]}"),
    "a field of a retired version": policy(
        f"{OBJECT}.spec.backend", kinds="{apiGroups: [extensions, networking.k8s.io], kinds: [Ingress]}"),
    "a value whose type is tested": policy(f"v := {OBJECT}.spec.hostname; is_array(v); v[_]"),
    "a variable that hides a rule": policy(
        'spec := {"nmae": 1}; spec.nmae; other', f"spec = {OBJECT}.spec\nother {{ spec.hostPID }}"),
    "input that is replaced": policy('is_set with input as {"own": 1}', "is_set { input.own }"),
    "parameters that are read as a whole": with_prefixes("{}", "count(input.parameters) > 0"),
    "a parameter that is no pattern when it is a star": with_prefixes(
        '{prefixes: ["*"]}', 'p := input.parameters.prefixes[_]; p != "*"; ' + matches_prefix("p")),
    "a nullable null": policy(
        "input.parameters.a", properties="{a: {type: string, nullable: true}}", spec="parameters: {a: null}"),
    "an indexed format": formats('sprintf("%[1]v %[1]q", ["a"])'),
    "ports, which ephemeral containers lack": policy(
        f'{OBJECT}.spec[["containers", "initContainers"][_]][_].ports[_].hostPort'),
    "probes, which init containers lack": policy(f"c := {OBJECT}.spec.containers[_]; not c.livenessProbe"),
    "replicas that are not limited": policy(f"not {OBJECT}.spec.replicas", kinds=DEPLOYMENT),
    "a negated need for a request": policy("not is_update", 'is_update { input.review.operation == "UPDATE" }'),
    "a request that one definition needs": policy(
        "applies", 'applies { input.review.operation == "CREATE" }\napplies { input.review.operation == "" }'),
    "a user with a default": policy('object.get(input.review.userInfo, "username", "") != "admin"'),
}


def findings(portcullis, text, *options):
    done = portcullis("lint", "-o", "json", *options, stdin=text)
    assert done.returncode != 2, done.stderr
    return done.returncode, json.loads(done.stdout)["findings"]


def choose(text, side):
    return re.sub("«(.*?)¦(.*?)»", side, text, flags=re.DOTALL)


def without_refusal(label, found):
    """A label that ends in ALSO_REFUSED is for a finding that has a `gatekeeper-refuses` beside it."""
    if not label.endswith(ALSO_REFUSED):
        return label, found
    rest = [each for each in found if each["code"] != "gatekeeper-refuses"]
    assert len(rest) == len(found) - 1, found
    return label.removesuffix(ALSO_REFUSED), rest


def check_twins(portcullis, label, words, text):
    wrong = choose(text, r"\1")
    lines_before = wrong[:wrong.index("‸")].split("\n")
    code, found = findings(portcullis, wrong.replace("‸", ""))
    label, found = without_refusal(label, found)
    assert [(f"{each['severity']} {each['code']}", each["line"], each["column"]) for each in found] == [
        (label, len(lines_before), len(lines_before[-1]) + 1)], found
    assert words in found[0]["message"] + found[0]["fix"]
    assert code == label.startswith("error")
    assert findings(portcullis, choose(text, r"\2").replace("‸", ""), "--strict") == (0, [])


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_and_its_twin_is_clean(portcullis, name):
    check_twins(portcullis, *MISTAKES[name])


@pytest.mark.parametrize("name", SOUND)
def test_what_is_sound_has_no_finding(portcullis, name):
    assert findings(portcullis, SOUND[name], "--strict") == (0, [])


def test_rego_that_is_too_large_to_follow_says_so(portcullis):
    chain = "".join(f"f{i}(x) {{ f{i + 1}(x); f{i + 1}([x]) }}\n" for i in range(30)) + "f30(x) { x }"
    _, found = findings(portcullis, policy(f"f0({OBJECT})", chain))
    assert [each["code"] for each in found] == ["too-complex"]


def test_a_long_chain_of_functions_is_followed_to_its_end(portcullis):
    chain = "".join(f'f{i}(x) {{ x.metadata.labels.k{i} == "a"; f{i + 1}(x) }}\n' for i in range(2500))
    text = policy(f"f0({OBJECT})", chain + "f2500(x) { x.spec.hostPDI }")
    line = text[:text.index("hostPDI")].count("\n") + 1
    assert [(each["code"], each["line"]) for each in findings(portcullis, text)[1]] == [("unknown-path", line)]


def test_a_helper_with_many_conditions_still_guards_a_message(portcullis):
    conditions = "; ".join(f'{OBJECT}.metadata.labels.k{i} == "a"' for i in range(60))
    text = policy(f"labelled; msg := {OBJECT}.metadata.labels.k0", f"labelled {{ {conditions} }}", head='{"msg": msg}')
    assert findings(portcullis, text, "--strict") == (0, [])
