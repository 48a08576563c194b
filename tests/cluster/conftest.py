"""Fixtures for the tests that need a real API server."""
from typing import Iterator

import pytest

from control_plane import Cluster, require_programs


def run_cluster(folders: pytest.TempPathFactory) -> Iterator[Cluster]:
    require_programs()
    started = Cluster(folders.mktemp("cluster"))
    yield started
    started.stop()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """Shared by every test. A module removes the webhook configurations and policies that it made."""
    yield from run_cluster(tmp_path_factory)


@pytest.fixture(scope="module")
def module_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """For a module that changes which APIs are served."""
    yield from run_cluster(tmp_path_factory)


@pytest.fixture
def fresh_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """A cluster for one test. It costs several seconds."""
    yield from run_cluster(tmp_path_factory)
