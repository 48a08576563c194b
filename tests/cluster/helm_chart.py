"""Runs Helm on the chart."""
import json
import os
import subprocess
from pathlib import Path
from typing import Optional, Union

from control_plane import Cluster, require_programs
from installation import DEPLOY, NAMESPACE, manifest_documents
from support.documents import Document

CHART = DEPLOY / "chart"


def helm(*words: Union[str, Path], values: Optional[Document] = None, cluster: Optional[Cluster] = None,
         check: bool = True) -> "subprocess.CompletedProcess[str]":
    """In Portcullis's namespace, and with no cluster but the one given."""
    require_programs()
    environment = {**os.environ, "KUBECONFIG": os.devnull}
    if cluster:
        environment.update(KUBECONFIG=str(cluster.kubeconfig), HOME=str(cluster.folder))
    done = subprocess.run(["helm", "--namespace", NAMESPACE, *words, *(["--values", "-"] if values else [])],
                          input=json.dumps(values), env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def render(values: Optional[Document] = None, chart: Path = CHART) -> dict[tuple[str, str], Document]:
    """What the chart makes, by kind and name."""
    made = manifest_documents(helm("template", "portcullis", chart, values=values).stdout)
    return {(each["kind"], each["metadata"]["name"]): each for each in made}


def pod_of(made: dict[tuple[str, str], Document], component: str) -> Document:
    return dict(made["Deployment", f"portcullis-{component}"]["spec"]["template"])
