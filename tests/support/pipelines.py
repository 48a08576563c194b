"""The recipes of docs/guides/pipelines.md, and a repository to try them on."""
import re
import subprocess
from pathlib import Path

import yaml

from support.documents import Document

PAGE = Path(__file__).resolve().parents[2] / "docs/guides/pipelines.md"
POD: Document = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "orphan"},
                 "spec": {"containers": [{"name": "web", "image": "web:1"}]}}


def recipe(heading: str) -> Document:
    [text] = re.findall(rf"(?ms)^## {heading}$.*?^```yaml\n(.*?)^```", PAGE.read_text())
    return dict(yaml.safe_load(text))


def make_project(binary: Path, folder: Path) -> Path:
    """Its one manifest passes its one policy, which would deny POD."""
    (folder / "manifests").mkdir(parents=True)
    subprocess.run([binary, "new", "RequiredOwner", "-d", folder / "policies/owner"], check=True, capture_output=True)
    owned = {**POD, "metadata": {"name": "owned", "labels": {"owner": "shop"}}}
    (folder / "manifests/owned.yaml").write_text(yaml.safe_dump(owned))
    return folder
