"""How the command line reads its arguments and describes itself."""

import os

import pytest
from support.own_tables import made_up_table
from support.projects import qreferee, write_study
from typer.testing import CliRunner

from qreferee.cli import app
from qreferee.errors import ProtocolError

COMMANDS = [command.name or command.callback.__name__ for command in app.registered_commands]


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_path_of_a_protocol_names_its_study(tmp_path, monkeypatch):
    study = write_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    planned = invoke("plan", "tiny")
    assert "Parity audit" in planned
    for path in ("config/tiny.yaml", "./config/tiny.yaml", "tiny.yaml", str(study.protocol)):
        assert invoke("plan", path) == planned


@pytest.mark.parametrize("command", ["plan", "run", "freeze", "verify", "tables", "export"])
def test_another_folders_protocol_does_not_stand_for_this_ones(tmp_path, monkeypatch, command):
    write_study(tmp_path)
    write_study(tmp_path / "other")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ProtocolError, match="not in this folder's config/"):
        invoke(command, "other/config/tiny.yaml")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_no_python_type_for_an_option(command):
    arguments, options = invoke(command, "--help").split("Options:")
    assert "list[" not in arguments
    assert not [kind for kind in ("<str", "<int", "<list", "<path") if kind in options]


def test_an_ascii_locale_prints_other_letters_as_escapes(tmp_path):
    table = made_up_table().rename(columns={"colour": "größe"})
    table.to_csv(tmp_path / "t.csv", index=False)
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = qreferee(tmp_path, "init", "mine", "--data", "t.csv", "--target", "y", env=ascii_only)
    assert done.returncode == 0, done.stdout
    assert r"gr\xf6\xdfe" in done.stdout
