import pytest
from support.freezing import copy_of
from support.projects import run_here, write_study

from qreferee.protocol.freeze import freeze_study


@pytest.fixture(scope="session")
def finished_draft(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("draft"))
    run_here(study)
    return study


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Frozen and run. Tests only read it, and change a copy."""
    study = write_study(tmp_path_factory.mktemp("frozen"))
    freeze_study(study)
    run_here(study)
    return study


@pytest.fixture
def draft(finished_draft, tmp_path):
    return copy_of(finished_draft, tmp_path / "a draft")


@pytest.fixture
def study(finished, tmp_path):
    return copy_of(finished, tmp_path / "a project")
