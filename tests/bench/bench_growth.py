"""The rows `growth` and `million`: what each shape of work costs at ten times its size.

A shape writes its input for a size, and gives a function that does the work, checks the result and says the cost.
"""
import csv
import io
import json
import resource
import sys
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Callable, Iterable, Iterator

import bench_servers
from bench_measuring import Command, Line, duration, figure, in_turns, require, run
from bench_rows import FINDINGS, Bench
from bench_workload import Document, ingress, write_lines
from support.cel_documents import binding, vap
from support.documents import PODS, constraint_of, kinds, template_of, thing
from support.exemptions import exemption
from support.kyverno_documents import cluster_policy, needs_label
from support.mutators import assign

ROUNDS = 3
MOST_GROWTH = 12
MOST_FOR_EQUAL_RULES = 1.5
IDLE_SECONDS = 3


@dataclass
class Cost:
    seconds: float
    megabytes: float


Work = Callable[[], Cost]
Shape = Callable[[Bench, int], Work]


def spent_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(bench: Bench, command: Command, status: int) -> tuple[Cost, str]:
    """CPU time and peak memory, and the output. GNU time starts it, since our own child would count our memory."""
    peak = bench.workload.folder / "peak"
    before = spent_by_children()
    output = run(["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak}", *command], status).output
    return Cost(spent_by_children() - before, int(peak.read_text()) * 1024 / 1e6), output


def save(bench: Bench, name: str, size: int, documents: Iterable[Document]) -> Path:
    return write_lines(bench.workload.folder / f"growth-{name}-{size}.json", documents)


def audit_of(bench: Bench, files: list[Path], wanted: Iterable[tuple[str, str]]) -> Work:
    """`wanted` has the constraint and the object's name of each violation."""
    expected = Counter(wanted)

    def work() -> Cost:
        cost, output = measure(bench, [bench.portcullis, "audit", "--output=csv",
                                       *(f"--filename={path}" for path in files)], FINDINGS)
        found = Counter((row["constraint"], row["name"]) for row in csv.DictReader(io.StringIO(output)))
        require(found == expected, f"audit missed {list(expected - found)[:3]}, and added {list(found - expected)[:3]}")
        return cost

    return work


def plan_of(bench: Bench, before: Path, after: Path, objects: Path, denied: int) -> Work:
    def work() -> Cost:
        cost, output = measure(bench, [bench.portcullis, "plan", "--output=json", f"--from={before}", f"--to={after}",
                                       f"--filename={objects}"], FINDINGS)
        found = len(json.loads(output)["newlyDenied"])
        require(found == denied, f"plan found {found} new denials, not {denied}")
        return cost

    return work


def rego_template(kind: str, body: str, helpers: str = "", **properties: Document) -> Document:
    schema = {"type": "object", "properties": properties} if properties else None
    return template_of(kind, schema, rego=f'package p\nviolation[{{"msg": msg}}] {{\n{body}\n}}\n{helpers}')


def stored_pod(name: str, namespace: str, labels: dict[str, str], **container: object) -> Document:
    pod = thing("v1", "Pod", name, namespace, labels, spec={"containers": [{"name": "c", "image": "web", **container}]})
    return {**pod, "metadata": {**pod["metadata"], "uid": f"{namespace}-{name}"}}


# Tenants. Each has a Namespace, a rule that asks its Pods for the label `owner`, and one Pod that lacks it.

OWNED = rego_template("Owned", 'not input.review.object.metadata.labels.owner\nmsg := "it has no owner"')


def tenant_names(count: int) -> list[str]:
    return [f"t{number}" for number in range(count)]


def tenant_objects(count: int, pods: int) -> Iterator[Document]:
    for tenant in tenant_names(count):
        yield thing("v1", "Namespace", f"{tenant}-apps", None, {"managed": "yes", "tenant": tenant})
        for number in range(pods):
            yield stored_pod(f"{tenant}-{number}", f"{tenant}-apps",
                             {"tenant": tenant, **({"owner": "a"} if number else {})})


def selector(tenant: str) -> Document:
    return {"matchLabels": {"tenant": tenant}}


def owned(tenant: str, action: str = "deny", **match: object) -> Document:
    return constraint_of("Owned", tenant, enforcementAction=action, match={"kinds": PODS, **match})


def by_selector(tenant: str, action: str = "deny") -> Document:
    return owned(tenant, action, namespaceSelector=selector(tenant))


def by_expressions(tenant: str) -> Document:
    return owned(tenant, namespaceSelector={"matchExpressions": [
        {"key": "managed", "operator": "In", "values": ["yes"]},
        {"key": "tenant", "operator": "In", "values": [tenant, f"{tenant}-old"]}]})


def tenants_audit(rule: Callable[[str], Document], parent: Document = OWNED, title: str = "{}",
                  pods: int = 10) -> Shape:
    def shape(bench: Bench, count: int) -> Work:
        files = [save(bench, "rules", count, [*([parent] if parent else []), *map(rule, tenant_names(count))]),
                 save(bench, "objects", count, tenant_objects(count, pods))]
        return audit_of(bench, files, ((title.format(tenant), f"{tenant}-0") for tenant in tenant_names(count)))

    return shape


def tenants_plan(bench: Bench, count: int) -> Work:
    """Every other tenant's constraint goes from warning to denying."""
    names = tenant_names(count)
    before = [by_selector(tenant, "warn" if number % 2 else "deny") for number, tenant in enumerate(names)]
    return plan_of(bench, save(bench, "before", count, [OWNED, *before]),
                   save(bench, "after", count, [OWNED, *map(by_selector, names)]),
                   save(bench, "objects", count, tenant_objects(count, 10)), count // 2)


def tenants_mutators(bench: Bench, count: int) -> Work:
    """Each tenant gets a mutator that gives its Pods an image, which one constraint denies for the first Pod."""
    policy = [rego_template("Own", 'o := input.review.object\nnot o.metadata.labels.owner\n'
                                   'msg := o.spec.containers[_].image\nmsg == o.metadata.labels.tenant'),
              constraint_of("Own", "own", match={"kinds": PODS})]
    mutators = [assign(tenant, "spec.containers[name: *].image", tenant, match={"namespaceSelector": selector(tenant)})
                for tenant in tenant_names(count)]
    return plan_of(bench, save(bench, "before", count, policy), save(bench, "after", count, policy + mutators),
                   save(bench, "objects", count, tenant_objects(count, 10)), count)


def tenants_exemptions(bench: Bench, count: int) -> Work:
    """One constraint denies every Pod, and the plan takes away the first tenant's exemption from it."""
    policy = [rego_template("Never", "msg := input.review.object.metadata.name"),
              constraint_of("Never", "never", match={"kinds": PODS})]
    exemptions = [exemption(tenant, [{"kind": "Never", "name": "never"}], match={"namespaceSelector": selector(tenant)})
                  for tenant in tenant_names(count)]
    return plan_of(bench, save(bench, "before", count, policy + exemptions),
                   save(bench, "after", count, policy + exemptions[1:]),
                   save(bench, "objects", count, tenant_objects(count, 10)), 10)


# Joins.

ON_INGRESSES = {"kinds": kinds("networking.k8s.io", "Ingress")}
HOSTS_BY_EQUALITY = rego_template("Hosts", """o := input.review.object
other := data.inventory.namespace[_][_].Ingress[name]
other.spec.rules[_].host == o.spec.rules[_].host
name != o.metadata.name
msg := "taken" """)
HOSTS_BY_SET = rego_template("Hosts", """o := input.review.object
taken := {h | h := data.inventory.namespace[_][_].Ingress[n].spec.rules[_].host; n != o.metadata.name}
taken[o.spec.rules[_].host]
msg := "taken" """)


def ingresses(count: int) -> list[Document]:
    return [ingress(f"i{number}", f"n{number % 50}", f"h{number}.example.com") for number in range(count)]


def joins(bench: Bench, template: Document, rule_count: int, ingress_count: int) -> Work:
    """One more Ingress has the first one's host."""
    names = [f"hosts-{number}" for number in range(rule_count)]
    documents = [template, *(constraint_of("Hosts", name, match=ON_INGRESSES) for name in names),
                 *ingresses(ingress_count), ingress("again", "n1", "h0.example.com")]
    return audit_of(bench, [save(bench, f"joins-{rule_count}", ingress_count, documents)],
                    ((name, each) for name in names for each in ("i0", "again")))


def edited_ingress(bench: Bench, count: int) -> Work:
    command = [bench.build / "bench-edits",
               save(bench, "rules", count, [HOSTS_BY_EQUALITY, constraint_of("Hosts", "hosts", match=ON_INGRESSES)]),
               save(bench, "objects", count, ingresses(count))]

    def work() -> Cost:
        cost, output = measure(bench, command, 0)
        result = json.loads(output)
        require((result["after_first"], result["after_second"]) == (2 * result["rounds"], 0),
                f"the edits left the wrong violations: {result}")
        return replace(cost, seconds=result["seconds"])

    return work


# Patterns.

IMAGES = rego_template("Images", "msg := input.review.object.spec.containers[_].image\nnot is_allowed(msg)",
                       "is_allowed(image) { regex.match(input.parameters.patterns[_], image) }",
                       patterns={"type": "array", "items": {"type": "string"}})


def patterns(bench: Bench, rule_count: int, pattern_count: int) -> Work:
    """Of 200 Pods, all but the first have an image that one of the patterns allows."""
    allowed = [f"^registry-{number}[.]example[.]com/[a-z]+(:v[0-9]+)?$" for number in range(pattern_count)]
    names = [f"images-{number}" for number in range(rule_count)]
    pods = [stored_pod(f"p{number}", "shop", {},
                       image=f"registry-{number * 7919 % pattern_count}.example.com/web:v1" if number else "other/web")
            for number in range(200)]
    rules = [constraint_of("Images", name, match={"kinds": PODS}, parameters={"patterns": allowed}) for name in names]
    return audit_of(bench, [save(bench, f"patterns-{rule_count}", pattern_count, [IMAGES, *rules, *pods])],
                    ((name, "p0") for name in names))


# The rest.

def many_violations(bench: Bench, count: int) -> Work:
    def policy(action: str) -> Path:
        return save(bench, action, count, [
            rego_template("Each", "msg := input.review.object.spec.containers[_].env[_].name"),
            constraint_of("Each", "each", enforcementAction=action, match={"kinds": PODS})])

    pod = stored_pod("p", "shop", {}, env=[{"name": f"E{number}", "value": "v"} for number in range(count)])
    return plan_of(bench, policy("warn"), policy("deny"), save(bench, "objects", count, [pod]), count)


def schema_defaults(bench: Bench, count: int) -> Work:
    properties = {f"p{number}": {"type": "integer", "default": 1} for number in range(count)}
    template = rego_template("Sum", f'sum([each | each := input.parameters[_]]) == {count}\nmsg := "all are there"', "",
                             **properties)
    documents = [template, constraint_of("Sum", "sum", match={"kinds": PODS}, parameters={}),
                 stored_pod("p", "shop", {})]
    return audit_of(bench, [save(bench, "defaults", count, documents)], [("sum", "p")])


def lint_functions(bench: Bench, count: int) -> Work:
    """The rule calls each function, and the last one misspells a field."""
    fields = ["hostPID"] * (count - 1) + ["hostPDI"]
    template = rego_template(
        "Many", "o := input.review.object\n" + "".join(f"f{number}(o)\n" for number in range(count)) + 'msg := "all"',
        "".join(f"f{number}(o) {{ o.spec.{field} != {number} }}\n" for number, field in enumerate(fields)))
    path = save(bench, "functions", count, [template, constraint_of("Many", "many", match={"kinds": PODS})])

    def work() -> Cost:
        cost, output = measure(bench, [bench.portcullis, "lint", f"--filename={path}"], FINDINGS)
        require("hostPDI" in output, f"lint did not find the misspelling: {output[:500]}")
        return cost

    return work


def idle_webhook(bench: Bench, count: int) -> Work:
    """The time is what it spends in a second, once it is ready. It must then notice an edit."""
    folder = bench.workload.folder / f"growth-files-{count}"
    folder.mkdir(exist_ok=True)
    for tenant in tenant_names(count - 1):
        write_lines(folder / f"{tenant}.json", [owned(tenant, namespaces=[tenant])])
    write_lines(folder / "template.json", [OWNED])

    def spent(server: bench_servers.Server) -> float:
        threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def rate(server: bench_servers.Server, seconds: int) -> float:
        before = spent(server)
        time.sleep(seconds)
        return (spent(server) - before) / seconds

    def work() -> Cost:
        command: Command = [bench.build / "portcullis-webhook", "--policies", folder]
        with bench_servers.webhook("Portcullis", command, bench.workload) as server:
            # Once it is ready it still lints, and looks at the files again. One that polls never calms down.
            for _ in range(10):
                if rate(server, 2) < 0.002:
                    break
            cost = Cost(rate(server, IDLE_SECONDS), server.peak_megabytes())
            write_lines(folder / "t0.json", [owned("t0", "warn")])
            server.wait_for("a reload", lambda: server.log.read_text().count("loaded the policies") == 2)
        return cost

    return work


# The table.

def costs(bench: Bench, shape: Shape, sizes: tuple[int, int], rounds: int) -> list[Cost]:
    results = in_turns(rounds, *(shape(bench, size) for size in sizes))
    for path in bench.workload.folder.glob("growth-*.json"):
        path.unlink()
    return [Cost(median(each.seconds for each in runs), median(each.megabytes for each in runs)) for runs in results]


def show(cost: Cost) -> str:
    return f"{duration(cost.seconds)}, {figure(cost.megabytes)} MB"


def tenfold(work: str, shape: Shape, size: int, bench: Bench, rounds: int = ROUNDS) -> Line:
    """`work` has a place for the larger size."""
    small, large = costs(bench, shape, (size // 10, size), rounds)
    slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
    return Line(work.format(f"{size:,}"), show(large), f"{size // 10:,}: {show(small)}",
                f"{figure(slower)} times as long, {figure(larger)} times the memory", f"at most {MOST_GROWTH}",
                max(slower, larger) <= MOST_GROWTH)


def hundredfold(work: str, shape: Shape, bench: Bench) -> Line:
    one, many = costs(bench, shape, (1, 100), 1)
    larger = many.megabytes / one.megabytes
    return Line(work, f"{figure(many.megabytes)} MB", f"In one: {figure(one.megabytes)} MB",
                f"{figure(larger)} times the memory", f"at most {MOST_FOR_EQUAL_RULES}", larger <= MOST_FOR_EQUAL_RULES)


def for_tenants(work: str, shape: Shape) -> Callable[[Bench], Line]:
    return partial(tenfold, work, shape, 2000)


LINES: dict[str, Callable[[Bench], Line]] = {
    "plan": for_tenants("`plan`, {} tenants with a constraint each", tenants_plan),
    "audit": for_tenants("`audit`, {} tenants with a constraint each", tenants_audit(by_selector)),
    "prefixes": for_tenants("`audit`, {} tenants, by a prefix of the namespace",
                            tenants_audit(lambda tenant: owned(tenant, namespaces=[f"{tenant}-*"]))),
    "expressions": for_tenants("`audit`, {} tenants, by `matchExpressions`", tenants_audit(by_expressions)),
    "labels": for_tenants("`audit`, {} tenants, by the objects' labels",
                          tenants_audit(lambda tenant: owned(tenant, labelSelector=selector(tenant)))),
    "bindings": for_tenants("`audit`, {} tenants with a ValidatingAdmissionPolicyBinding each", tenants_audit(
        lambda tenant: binding("owned", name=tenant, matchResources={"namespaceSelector": selector(tenant)}),
        vap("owned", "'owner' in object.metadata.labels"))),
    "kyverno": for_tenants("`audit`, {} tenants with a ClusterPolicy each", tenants_audit(
        lambda tenant: cluster_policy(tenant, needs_label("owner", namespaceSelector=selector(tenant))),
        parent={}, title="{}/owner")),
    "mutators": for_tenants("`plan`, {} tenants with a mutator each", tenants_mutators),
    "exemptions": for_tenants("`plan`, {} tenants with an exemption each", tenants_exemptions),
    "set": partial(tenfold, "A join through a set, {} Ingresses",
                   lambda bench, count: joins(bench, HOSTS_BY_SET, 1, count), 5000),
    "violations": partial(tenfold, "`plan`, {} violations on one object", many_violations, 20_000),
    "edit": partial(tenfold, "Continuous audit, one Ingress edited among {}", edited_ingress, 5000),
    "defaults": partial(tenfold, "{} defaults in a schema", schema_defaults, 5000),
    "functions": partial(tenfold, "`lint`, {} functions", lint_functions, 3000),
    "patterns": partial(tenfold, "{} patterns in a parameter", lambda bench, count: patterns(bench, 1, count), 5000),
    "equal-joins": partial(hundredfold, "One join over 5,000 Ingresses, in 100 constraints",
                           lambda bench, count: joins(bench, HOSTS_BY_EQUALITY, count, 5000)),
    "equal-patterns": partial(hundredfold, "One list of 500 patterns, in 100 constraints",
                              lambda bench, count: patterns(bench, count, 500)),
    "idle": partial(tenfold, "A second of an idle `--policies` webhook, {} files", idle_webhook, 20_000, rounds=1),
}


def some_lines(names: Iterable[str], bench: Bench) -> list[Line]:
    lines = []
    for name in names:
        print(f"bench: growth:{name}", file=sys.stderr)
        lines.append(LINES[name](bench))
    return lines


def million(bench: Bench) -> list[Line]:
    return [tenfold("`audit`, {} namespaces with a constraint and 200 objects each",
                    tenants_audit(by_selector, pods=199), 5000, bench)]


ROWS: dict[str, Callable[[Bench], list[Line]]] = {"growth": partial(some_lines, LINES), "million": million}
SINGLE_LINES = {f"growth:{name}": partial(some_lines, [name]) for name in LINES}
