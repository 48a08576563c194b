"""Fixtures for the tests of what is shipped."""
from pathlib import Path
from typing import Iterator

import pytest

from cluster_policies import violator
from control_plane import Cluster
from installation import collection_of


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    """With nothing installed, and a Pod for an audit to find: violates-old."""
    started = Cluster(tmp_path / "cluster")
    try:
        started.request("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
        started.must("POST", collection_of(violator("old")), violator("old"))
        yield started
    finally:
        started.stop()
