"""portcullis expand."""
import json

import yaml

from support.documents import constraint, deployment, expansion, stream


def test_only_generated_objects_are_shown_in_descending_order(portcullis, write):
    path = write("in.yaml", stream(deployment("a"), expansion(), deployment("b"), constraint()))
    done = portcullis("expand", "-n", path)
    pods = list(yaml.safe_load_all(done.stdout))
    assert done.returncode == 0
    assert [(pod["kind"], pod["metadata"]["name"], pod["metadata"]["namespace"]) for pod in pods] == [
        ("Pod", "b-pod", "shop"), ("Pod", "a-pod", "shop")]
    assert pods[0]["spec"] == deployment()["spec"]["template"]["spec"]
    as_json = portcullis("expand", "-f", "json", "-f", path).stdout
    assert as_json == "---\n".join(json.dumps(pod, indent=4) for pod in pods) + "\n"


def test_workloads_need_no_template(portcullis):
    plain = portcullis("expand", stdin=stream(deployment()))
    assert plain.stdout == "\n"
    assert "--expand-workloads" in plain.stderr
    expanded = portcullis("expand", "--expand-workloads", stdin=stream(deployment()))
    assert yaml.safe_load(expanded.stdout)["kind"] == "Pod"


def test_output_file(portcullis, tmp_path):
    documents = stream(deployment(), expansion())
    done = portcullis("expand", "-o", tmp_path / "out.yaml", stdin=documents)
    assert (done.returncode, done.stdout) == (0, "")
    assert yaml.safe_load((tmp_path / "out.yaml").read_text())["kind"] == "Pod"
    done = portcullis("expand", "-o", tmp_path / "absent/out.yaml", stdin=documents)
    assert done.returncode == 2
    assert "cannot write" in done.stderr


def test_a_missing_source_names_the_object(portcullis):
    done = portcullis("expand", stdin=stream(expansion(), {**deployment(), "spec": {}}))
    assert (done.returncode, done.stdout) == (2, "")
    assert "<stdin>:4: " in done.stderr and "spec.template" in done.stderr
