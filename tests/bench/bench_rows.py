"""The rows of the table. Each measures both sides of its ratios, and checks that both did the work."""
import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from typing import Callable, ContextManager, Optional

import bench_deployer
import bench_opa
import bench_servers
from bench_measuring import Command, Line, Run, faster, figure, in_turns, require, run, run_weighed, within
from bench_workload import OBJECT_COUNT, Document, Workload, write_lines

FINDINGS = 1  # The exit code for a denial.
PREFER_CEL = "--enable-k8s-native-validation=true"
PREFER_REGO = "--enable-k8s-native-validation=false"
ONE_REVIEW = "OPA, one review"
RELEASE = "The last release"
Figures = dict[str, float]


@dataclass
class Bench:
    build: Path
    workload: Workload
    gator: Optional[Path]
    gatekeeper: Optional[Path]
    kyverno_library: Optional[Path]
    release: Optional[Path]  # The last release's build folder.

    @property
    def portcullis(self) -> Path:
        return self.build / "portcullis"

    @cached_property
    def opa(self) -> bench_opa.Baseline:
        bundle = bench_opa.write_bundle(self.workload)
        return sorted((bench_opa.measure(bundle) for _ in range(3)), key=lambda each: each.seconds)[1]

    def reviews(self, files: list[str], reviews: Path, *options: str, build: Optional[Path] = None) -> Document:
        return dict(json.loads(run([(build or self.build) / "portcullis", "bench", *files, f"--reviews={reviews}",
                                    "--output=json", *options]).output))


def review_seconds(results: list[Document]) -> float:
    return float(median(result["us_per_review"] for result in results)) / 1e6


def run_seconds(runs: list[Run]) -> float:
    return median(each.seconds for each in runs)


def sorted_lines(done: Run) -> list[str]:
    return sorted(done.output.splitlines())


def review(bench: Bench) -> list[Line]:
    workload = bench.workload
    found = bench.reviews(workload.files(), workload.first_reviews(bench_opa.REVIEW_COUNT), "-n1")["violations"]
    require(found == bench.opa.violations, f"Portcullis found {found} violations, and OPA {bench.opa.violations}")
    seconds = review_seconds([bench.reviews(workload.files(), workload.reviews) for _ in range(3)])
    work = f"One Pod review against {len(workload.pod_constraints)} constraints, decoding included"
    lines = [faster(work, seconds, "OPA", bench.opa.seconds, 320)]
    if bench.release:
        ours, before = in_turns(9, *(partial(bench.reviews, workload.files(), workload.reviews, "--iterations=5",
                                             build=build) for build in (bench.build, bench.release)))
        require(ours[0]["violations"] == before[0]["violations"], "the release found other violations")
        lines.append(faster(work, review_seconds(ours), RELEASE, review_seconds(before), 1.6))
    return lines


def cel(bench: Bench) -> list[Line]:
    workload = bench.workload
    bilingual = workload.bilingual_policies()
    if not bilingual:
        return [Line("A review in CEL", "needs LIBRARY")]
    files = [f"--filename={path}" for path in (*bilingual, workload.namespaces)]

    def against_rego(work: str, arguments: list[str]) -> Line:
        in_cel, in_rego = in_turns(7, *(partial(bench.reviews, arguments, workload.reviews, "--iterations=5", flag)
                                        for flag in (PREFER_CEL, PREFER_REGO)))
        require(0 < in_cel[0]["violations"] != in_rego[0]["violations"], "the CEL did not run")  # It words fewer.
        return within(work, review_seconds(in_cel), "In Rego", review_seconds(in_rego), 1)

    lines = [against_rego("One Pod review, in CEL where a template has it", workload.files()),
             against_rego(f"The same against just those {len(bilingual) // 2} templates", files)]
    if bench.gator:
        arguments = ["test", PREFER_CEL, *files, f"--filename={workload.json}"]
        runs = [run([bench.portcullis, *arguments], FINDINGS) for _ in range(9)]
        peer = run([bench.gator, *arguments], FINDINGS)
        require(sorted_lines(peer) == sorted_lines(runs[0]), "gator printed other violations")
        lines.append(faster(f"`test`, {OBJECT_COUNT:,} objects against those, in CEL", run_seconds(runs),
                            "gator, in CEL", peer.seconds))
    return lines


def kyverno(bench: Bench) -> list[Line]:
    workload = bench.workload
    if not bench.kyverno_library:
        return [Line("A review by Kyverno's policies", "needs KYVERNO_LIBRARY")]
    policies = [path for level in ("baseline", "restricted")
                for path in sorted(bench.kyverno_library.glob(f"pod-security/{level}/*/*.yaml"))
                if path.stem == path.parent.name]
    require(bool(policies), f"{bench.kyverno_library} has no policies under pod-security/")
    files = [f"--filename={path}" for path in (*policies, workload.namespaces)]
    patterns, in_rego = in_turns(7, *(partial(bench.reviews, each, workload.reviews, "--iterations=5")
                                      for each in (files, workload.files())))
    require(patterns[0]["violations"] > 0 and all(rule["matched"] for rule in patterns[0]["by_constraint"]),
            "not all of Kyverno's rules ran")
    return [within(f"One Pod review against Kyverno's {len(policies)} Pod Security policies", review_seconds(patterns),
                   "The standard review", review_seconds(in_rego), 1)]


def mutation(bench: Bench) -> list[Line]:
    workload = bench.workload
    mutators = [f"--filename={path}" for path in workload.mutators]
    changes = run([bench.portcullis, "mutate", "--diff", *mutators, workload.first_reviews(100)]).output
    require(changes.count(": Pod ") == 100, "the mutators did not change every Pod")
    mutating, reviewing = in_turns(7, partial(bench.reviews, mutators, workload.reviews, "--iterations=5", "--mutate"),
                                   partial(bench.reviews, workload.files(), workload.reviews, "--iterations=5"))
    return [within("Mutating one Pod, decoding and the patch included", review_seconds(mutating), "Its review",
                   review_seconds(reviewing), 1)]


def reviews_with_verdicts(bench: Bench) -> Path:
    """The load script expects the verdict that a uid starts with. These are the verdicts of `test`."""
    workload = bench.workload
    pods = write_lines(workload.folder / "pods.json", (each["request"]["object"] for each in workload.requests))
    results = json.loads(run([bench.portcullis, "test", "--output=json", *workload.files(pods)], FINDINGS).output)
    denied = {each["violatingObject"]["metadata"]["name"] for each in results if each["enforcementAction"] == "deny"}

    def marked(request: Document) -> Document:
        return {**request, "uid": f"{'deny' if request['name'] in denied else 'allow'}-{request['uid']}"}

    return write_lines(workload.folder / "verdicts.jsonl",
                       ({**each, "request": marked(each["request"])} for each in workload.requests))


def medians(loads: list[Figures]) -> Figures:
    return {key: median(load[key] for load in loads) for key in loads[0]}


def rate_line(ours: Figures, peer: str, theirs: Figures, least: Optional[float] = None) -> Line:
    ratio = ours["rps"] / theirs["rps"]
    return Line("Webhook, 16 connections", f"{figure(ours['rps'])} a second",
                f"{peer}: {figure(theirs['rps'])} a second", f"{figure(ratio)} times the rate",
                f"at least {least:g}" if least else "", ratio >= least if least else None)


def webhook(bench: Bench) -> list[Line]:
    workload = bench.workload
    reviews = reviews_with_verdicts(bench)

    def serving(build: Path) -> ContextManager[bench_servers.Server]:
        command: Command = [build / "portcullis-webhook", "--policies", workload.policies, workload.namespaces]
        return bench_servers.webhook("Portcullis", command, workload)

    with bench_servers.empty_handler(bench.build / "empty_handler", workload) as floor, serving(bench.build) as server:
        one, floor_one, many, floor_many = map(medians, in_turns(
            5, partial(server.load, reviews, 1, 2), partial(floor.load, workload.reviews, 1, 2),
            partial(server.load, reviews, 16, 2), partial(floor.load, workload.reviews, 16, 2)))
        peak, floor_peak = server.peak_megabytes(), floor.peak_megabytes()

    def latency(name: str, peer: str, theirs: Figures) -> tuple[str, float, str, float]:
        return f"Webhook, 1 connection, {name}", one[f"{name}_us"] / 1e6, peer, theirs[f"{name}_us"] / 1e6

    def memory(peer: str, theirs: float) -> tuple[str, str, str, str]:
        return ("Webhook, peak memory", f"{figure(peak)} MB", f"{peer}: {figure(theirs)} MB",
                f"{figure(peak / theirs)} times as much")

    empty = "Empty handler"
    lines = [within(*latency("p50", empty, floor_one), 1.7), within(*latency("p99", empty, floor_one), 10),
             rate_line(many, empty, floor_many, 0.55), Line(*memory(empty, floor_peak), "under 27 MB", peak < 27)]
    if bench.release:
        with serving(bench.release) as before:
            before.load(reviews, 16, 2)
            lines.append(Line(*memory(RELEASE, before.peak_megabytes())))
    if bench.gatekeeper:
        with bench_servers.gatekeeper(bench.gatekeeper, workload) as peer:
            peer_one, peer_many = peer.load(reviews, 1, 10), peer.load(reviews, 16, 10)
            lines += [*(faster(*latency(name, "Gatekeeper", peer_one)) for name in ("p50", "p99")),
                      rate_line(many, "Gatekeeper", peer_many), Line(*memory("Gatekeeper", peer.peak_megabytes()))]
    return lines


def deployer(bench: Bench) -> list[Line]:
    return bench_deployer.measure(bench.build / "portcullis-webhook", bench.workload)


def command_lines(bench: Bench, work: str, arguments: list[str], status: int, most: float) -> list[Line]:
    """A command that gator has too, against OPA's time for one review."""
    runs = [run([bench.portcullis, *arguments], status) for _ in range(9)]
    lines = [within(work, run_seconds(runs), ONE_REVIEW, bench.opa.seconds, most)]
    if bench.gator:
        peer = run([bench.gator, *arguments, PREFER_REGO], status)
        require(arguments[0] != "test" or sorted_lines(peer) == sorted_lines(runs[0]), "gator printed other violations")
        lines.append(faster(work, run_seconds(runs), "gator", peer.seconds))
    return lines


def test_json(bench: Bench) -> list[Line]:
    return command_lines(bench, f"`test`, {OBJECT_COUNT:,} objects, JSON",
                         ["test", *bench.workload.files(bench.workload.json)], FINDINGS, 25)


def test_yaml(bench: Bench) -> list[Line]:
    in_yaml = bench.workload.objects_as_yaml()

    def test(objects: Path) -> Run:
        return run([bench.portcullis, "test", *bench.workload.files(objects)], FINDINGS)

    def parse() -> Run:
        output = run([bench.build / "bench-formats", in_yaml]).output
        return Run(float(output), output)

    ours, floor = in_turns(7, partial(test, in_yaml), parse)
    require(sorted_lines(ours[0]) == sorted_lines(test(bench.workload.json)), "YAML and JSON gave other violations")
    return [within(f"`test`, {OBJECT_COUNT:,} objects, YAML", run_seconds(ours), "libyaml, only parsing",
                   run_seconds(floor), 1.5)]


def verify(bench: Bench) -> list[Line]:
    return command_lines(bench, "`verify`, every template's suite", ["verify", bench.workload.suites], 0, 10)


def mutants(bench: Bench) -> list[Line]:
    command: Command = [bench.portcullis, "verify", bench.workload.suites]
    first = subprocess.run([*command, "--mutants"], capture_output=True, text=True)
    counts = re.search(r"^([\d,]+) suites.*\n([\d,]+) mutants", first.stderr, re.MULTILINE)
    require(counts, "verify counted no mutants")
    mutating, plain = in_turns(5, partial(run, [*command, "--mutants"], first.returncode), partial(run, command))
    suite_count, mutant_count = (int(count.replace(",", "")) for count in counts.groups()) if counts else (1, 1)
    return [within(f"One of `verify`'s {mutant_count} mutants",
                   (run_seconds(mutating) - run_seconds(plain)) / mutant_count,
                   "One Suite", run_seconds(plain) / suite_count, 1)]


def test_one(bench: Bench) -> list[Line]:
    work = f"`test`, one object against {len(bench.workload.templates)} templates"
    arguments = ["test", *bench.workload.files(bench.workload.one_object())]
    lines = command_lines(bench, work, arguments, FINDINGS, 4)
    if bench.release:
        ours, before = in_turns(41, *(partial(run, [build / "portcullis", *arguments], FINDINGS)
                                      for build in (bench.build, bench.release)))
        require(sorted_lines(ours[0]) == sorted_lines(before[0]), "the release printed other violations")
        lines.append(faster(work, run_seconds(ours), RELEASE, run_seconds(before), 2))
    return lines


def audit(bench: Bench) -> list[Line]:
    tenth, whole = (bench.workload.larger_cluster(count) for count in (10_000, 100_000))
    jobs = [(bench.build, tenth), (bench.build, whole), *([(bench.release, whole)] if bench.release else [])]
    small, large, *released = in_turns(5, *(
        partial(run_weighed, [build / "portcullis", "audit", "--output=csv", *bench.workload.files(dump)], FINDINGS)
        for build, dump in jobs))
    for dump in (tenth, whole):
        dump.unlink()
    few, many, *others = (len(runs[0].output.splitlines()) - 1 for runs in (small, large, *released))
    require(many == 10 * few, f"ten times the objects gave {many} violations, not ten times {few}")
    require(others in ([], [many]), "the release found other violations")
    work = "`audit`, 100,000 objects, joins included"
    lines = [within(work, run_seconds(large), "10,000 objects", run_seconds(small), 12)]
    for before in released:
        ours, theirs = (median(each.megabytes for each in runs) for runs in (large, before))
        lines += [faster(work, run_seconds(large), RELEASE, run_seconds(before), 2),
                  Line("The same, peak memory", f"{figure(ours)} MB", f"{RELEASE}: {figure(theirs)} MB",
                       f"{figure(ours / theirs)} times as much", "at most 1", ours <= theirs)]
    return lines


def constraints(bench: Bench) -> list[Line]:
    workload = bench.workload
    more, usual = in_turns(7, *(partial(bench.reviews, files, workload.reviews, "--iterations=5")
                                for files in (workload.files(workload.other_constraints(1000)), workload.files())))
    require(more[0]["constraints"] == usual[0]["constraints"] + 1000, "the other constraints were not loaded")
    require(more[0]["violations"] == usual[0]["violations"], "the other constraints changed the violations")
    return [within("A review with 1,000 more constraints, for other kinds", review_seconds(more), "Without them",
                   review_seconds(usual), 1.1)]


def unique_host(bench: Bench) -> list[Line]:
    workload = bench.workload

    def against(count: int) -> Callable[[], Document]:
        paths = [*workload.unique_host_policy(), workload.namespaces, workload.ingresses(count)]
        return partial(bench.reviews, [f"--filename={path}" for path in paths], workload.ingress_reviews(2000, count),
                       "--iterations=50")

    large, small = in_turns(3, against(50_000), against(100))
    require(large[0]["violations"] == small[0]["violations"] == 200, "not every host that is taken was found")
    return [within("A unique-host review against 50,000 Ingresses", review_seconds(large), "100 Ingresses",
                   review_seconds(small), 2)]


ROWS: dict[str, Callable[[Bench], list[Line]]] = {
    "review": review, "cel": cel, "kyverno": kyverno, "mutation": mutation, "webhook": webhook, "deployer": deployer,
    "json": test_json, "yaml": test_yaml, "verify": verify, "mutants": mutants, "one": test_one, "audit": audit,
    "constraints": constraints, "hosts": unique_host,
}
