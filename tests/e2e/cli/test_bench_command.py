"""portcullis bench: what it counts and how it ends. Nothing here depends on how fast it is."""
import json

import pytest
import yaml

from support.documents import CONFLICT, admission_review, constraint, pod, stream, template


@pytest.fixture
def bench(portcullis, write):
    policies = write("p.yaml", stream(template(), constraint(), constraint("idle", match={"name": "absent"})))
    return lambda *arguments: portcullis("bench", "-f", policies, "-n", "3", *arguments)


@pytest.fixture
def reviews(write):
    return write("r.jsonl", "".join(json.dumps(admission_review(each)) + "\n" for each in (pod(), pod(owner="me"))))


@pytest.mark.parametrize("name, load", [("json", json.loads), ("yaml", yaml.safe_load)])
def test_figures_in_all_and_by_constraint(bench, reviews, name, load):
    done = bench("--reviews", reviews, "-o", name, "-c", "2")
    result = load(done.stdout)
    assert done.returncode == 0
    assert [result[key] for key in ("reviews", "violations", "iterations", "concurrency")] == [2, 1, 3, 2]
    assert 0 < result["us_min"] <= result["us_per_review"] <= result["us_max"]
    assert result["us_min"] <= result["us_p50"] <= result["us_p95"] <= result["us_p99"] <= result["us_max"]
    assert {each["name"]: (each["matched"], each["violations"]) for each in result["by_constraint"]} == {
        "owned": (2, 1), "idle": (0, 0)}


def test_plain_objects_become_requests(bench, write):
    done = bench("-f", write("pods.yaml", stream(pod("a"), pod("b"), admission_review(pod()))))
    assert "3 reviews with 3 violations; 3 iterations on 1 thread" in done.stdout
    assert "Rule/owned" in done.stdout


@pytest.mark.parametrize("before, options, code", [(1e9, [], 0), (0, [], 1), (0, ["--min-threshold", "1h"], 0)])
def test_compare(bench, reviews, tmp_path, before, options, code):
    path = tmp_path / "saved.json"
    assert bench("--reviews", reviews, "--save", path).returncode == 0
    saved = json.loads(path.read_text())
    path.write_text(json.dumps({key: before if key.startswith("us_") else saved[key] for key in saved}))
    assert bench("--reviews", reviews, "--compare", path, *options).returncode == code


@pytest.mark.parametrize("content, message", [("", "nothing to review"), ("\n{}", "r.json:2: "), ("{", "r.json:1:")])
def test_bad_reviews_exit_2(bench, write, content, message):
    done = bench("--reviews", write("r.json", content))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_review_in_error_is_not_timed(portcullis):
    done = portcullis("bench", stdin=stream(template(CONFLICT), constraint(), pod()))
    assert (done.returncode, done.stdout) == (2, "")
    assert "constraint owned could not be decided" in done.stderr
