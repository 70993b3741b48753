"""init, freeze and run from an installed package, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from support.own_tables import made_up_table, shrink

from qreferee.protocol.source import source_members
from qreferee.store.layout import Study

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
# Dependencies come from the environment of the tests, so that nothing is downloaded.
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def call(*command, cwd):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = tmp_path_factory.mktemp("repository")
    for name in ("pyproject.toml", "README.md", "LICENSE", "Snakefile"):
        shutil.copy(ROOT / name, copy)
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url(repository):
    call("git", "init", "--quiet", cwd=repository)
    call("git", "add", ".", cwd=repository)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    call("git", *identity, "commit", "--quiet", "--message", "Source", cwd=repository)
    return f"git+{repository.as_uri()}"


def test_the_wheel_holds_just_what_a_freeze_archives(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packaged = {name for name in archive.namelist() if name.startswith("qreferee/")}
    assert packaged == set(source_members(ROOT, []))


@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_three_commands_in_an_empty_folder(request, tmp_path, origin):
    home, project = tmp_path / "an environment", tmp_path / "a project"
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, command = home / "bin/python", home / "bin/qreferee"
    source = request.getfixturevalue(origin)
    call(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, source, cwd=tmp_path)
    assert str(site) in call(
        python, "-c", "import qreferee; print(qreferee.__file__)", cwd=tmp_path
    )

    project.mkdir()
    made_up_table().to_csv(project / "table.csv", index=False)
    call(command, "init", "mine", "--data", "table.csv", "--target", "y", cwd=project)
    shrink(Study(project, "mine"))
    assert "Cite this digest" in call(command, "freeze", "mine", cwd=project)
    said = call(command, "run", "mine", cwd=project)
    assert "advantage: " in said
    assert "exploratory" not in said
    assert "mine: intact" in call(command, "verify", cwd=project)
