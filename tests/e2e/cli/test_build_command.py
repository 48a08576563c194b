"""`build` keeps templates in step with .rego files."""
import pytest
import yaml
from support.documents import pod, stream

POLICY = """package required_owner

import data.lib.labels

violation contains {"msg": "no owner"} if {
\tnot labels.has(input.parameters.key)
}
"""
LABELS = "package lib.labels\n\nhas(key) if data.lib.deep.meta.labels[key]\n"
META = "package lib.deep.meta\n\nlabels := input.review.object.metadata.labels\n"
WRITTEN = """# Ours.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: old}
spec:
  targets:
  - libs:
    - |
      package lib.gone
    # The code.
    rego: |
      package old

      violation[{"msg": "old"}] { true }

    target: admission.k8s.gatekeeper.sh  # Kept.
  crd: {spec: {names: {kind: Old}}}
"""
OLD_STYLE = 'package old\n\nviolation[{"msg": "new"}] { true }\n'


@pytest.fixture
def project(write, tmp_path):
    for name, text in {"policies/owner/src.rego": POLICY, "lib/labels.rego": LABELS, "lib/meta.rego": META,
                       "lib/unused.rego": "package lib.unused\n", "policies/owner/src_test.rego": "not Rego"}.items():
        write(name, text)
    return tmp_path


def source_of(path):
    return yaml.safe_load(path.read_text())["spec"]["targets"][0]["code"][0]["source"]


def test_a_new_template_works_and_is_then_current(portcullis, project):
    template = project / "policies/owner/template.yaml"
    done = portcullis("build", "--check", ".", cwd=project)
    assert done.returncode == 1 and "policies/owner/template.yaml" in done.stdout and not template.exists()
    assert portcullis("build", "policies", "lib", cwd=project).stdout == "policies/owner/template.yaml\n"
    assert source_of(template) == {"version": "v1", "rego": POLICY, "libs": [LABELS, META]}
    constraint = {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "RequiredOwner",
                  "metadata": {"name": "it"},
                  "spec": {"parameters": {"key": "team"}, "match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}}}
    done = portcullis("test", "-f", template, "-f", "-", stdin=stream(constraint, pod()))
    assert done.returncode == 1 and "no owner" in done.stdout
    assert portcullis("build", "--check", ".", cwd=project).returncode == 0
    (project / "lib/meta.rego").write_text(META + "# More.\n")
    assert portcullis("build", "--check", ".", cwd=project).returncode == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_rego_and_the_libs_change(portcullis, write, line_end):
    source = write("old.rego", OLD_STYLE.replace("\n", line_end).encode("utf-16"))
    libs = "    libs:\n    - |\n      package lib.gone\n"
    before = WRITTEN.replace("- " + libs[4:], "- kept: 1\n").replace("\n    target:", libs + "\n    target:")
    template = write("old.yaml", before.replace("\n", line_end))
    assert portcullis("build", source).returncode == 0
    after = before.replace(libs, "").replace('"old"', '"new"')
    assert template.read_bytes() == after.replace("\n", line_end).encode()


def test_libs_may_start_the_item(portcullis, write):
    source, template = write("old.rego", OLD_STYLE), write("old.yaml", WRITTEN)
    assert portcullis("build", source).returncode == 0
    assert yaml.safe_load(template.read_text())["spec"]["targets"] == [{"rego": OLD_STYLE,
                                                                        "target": "admission.k8s.gatekeeper.sh"}]


def test_the_nearest_copy_of_a_lib_and_another_folder(portcullis, project, write):
    write("policies/owner/own.rego", META + "# Ours.\n")
    assert portcullis("build", ".", "--directory", "out", cwd=project).returncode == 0
    assert source_of(project / "out/policies/owner/template.yaml")["libs"] == [LABELS, META + "# Ours.\n"]


@pytest.mark.parametrize("name, text, error", [
    ("lib/labels.rego", "package lib.other\n", "src.rego:3:1: no file has the lib for data.lib.labels"),
    ("more/labels.rego", LABELS + "# Other.\n", "could be the lib in"),
    ("lib/meta.rego", META + "x if {\n", "meta.rego:"),
    ("lib/meta.rego", META + "x if nothing(1)\n", "would not load"),
    ("policies/deny.rego", "package a\n\ndeny contains 1 if true\n", "this would be in no template"),
    ("policies/owner/policy.rego", POLICY, "would both be written"),
    ("policies/owner/template.yaml", "apiVersion: v1\nkind: ConfigMap\n", "must hold one ConstraintTemplate"),
    ("policies/owner/template.yaml", WRITTEN, "source.version: v1"),
    ("policies/owner/template.yaml", yaml.safe_dump(yaml.safe_load(WRITTEN), default_flow_style=True), "block style"),
])
def test_nothing_is_written_after_a_mistake(portcullis, project, write, name, text, error):
    write("policies/a.rego", OLD_STYLE)
    write(name, text)
    done = portcullis("build", ".", cwd=project)
    assert (done.returncode, done.stdout) == (2, "") and error in done.stderr
    assert not (project / "policies/a.yaml").exists() and (project / name).read_text() == text


def test_nothing_to_build(portcullis, project):
    assert portcullis("build", "lib", cwd=project).returncode == 2
