"""The commands of docs/guides/pipelines.md pass a clean repository, and fail one with a violation."""
import hashlib
import json
import os
import shutil
import subprocess

import pytest
import yaml

from support.pipelines import POD, make_project, recipe


@pytest.fixture
def project(portcullis_binary, tmp_path):
    return make_project(portcullis_binary, tmp_path / "project")


@pytest.fixture(scope="module")
def download(portcullis_binary, tmp_path_factory):
    """A script stands in for the single file."""
    path = tmp_path_factory.mktemp("download") / "portcullis"
    path.write_text(f'#!/bin/sh\nexec "{portcullis_binary}" "$@"\n')
    return {"PORTCULLIS_URL": path.as_uri(), "PORTCULLIS_SHA256": hashlib.sha256(path.read_bytes()).hexdigest()}


def run(command, folder, **variables):
    return subprocess.run(command, cwd=folder, env={**os.environ, **variables}, input="", capture_output=True,
                          text=True, timeout=120)


def github():
    steps = recipe("GitHub Actions")["jobs"]["policy"]["steps"]
    return [step["run"] for step in steps if "run" in step], steps[-1]["with"]["sarif_file"]


def gitlab():
    job = recipe("GitLab")["policy"]
    return job["script"], job["artifacts"]["reports"]["junit"]


@pytest.mark.parametrize("job, finding", [(github, '"uri":"manifests/orphan.json"'), (gitlab, "<failure")])
def test_a_job_reports_a_violation_and_checks_its_download(project, download, job, finding):
    lines, report = job()
    command = ["sh", "-ec", "\n".join(lines)]
    done = run(command, project, **{**download, "PORTCULLIS_SHA256": "0" * 64})
    assert done.returncode == 1 and not (project / report).exists()

    done = run(command, project, **download)
    assert done.returncode == 0, done.stderr
    assert finding not in (project / report).read_text()

    (project / "manifests/orphan.json").write_text(json.dumps(POD))
    assert run(command, project, **download).returncode == 1
    assert finding in (project / report).read_text()


@pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
def test_argo_gets_the_manifests_only_if_they_would_be_admitted(project, portcullis_binary, write):
    generate = recipe("Argo CD")["spec"]["generate"]
    chart = write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}").parent
    shutil.copytree(project / "manifests", chart / "templates")

    def render():
        return run(generate["command"] + generate["args"], chart, ARGOCD_APP_NAME="web", ARGOCD_APP_NAMESPACE="shop",
                   POLICIES=str(project / "policies"), PATH=f"{portcullis_binary.parent}:{os.environ['PATH']}")

    done = render()
    assert done.returncode == 0, done.stderr
    assert [each["metadata"]["name"] for each in yaml.safe_load_all(done.stdout)] == ["owned"]

    write("chart/templates/orphan.yaml", yaml.safe_dump(POD))
    done = render()
    assert (done.returncode, done.stdout) == (1, "") and "Pod shop/orphan" in done.stderr
