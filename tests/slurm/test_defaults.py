"""Which settings Snakemake ends up with. Slurm's commands are stand-ins here."""

import shlex

import pytest
from snakemake.cli import parse_args
from support.manual import ROOT, fenced

from qreferee.errors import RunError
from qreferee.running import slurm
from qreferee.running.slurm import slurm_options

SLURM = ["--executor", "slurm"]


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Returns what sets the text of `scontrol show config`."""

    def configure(text=""):
        for name in ("sbatch", "scontrol"):
            (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'\n")
            (tmp_path / name).chmod(0o755)

    configure()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.executable", "/a/path/without/spaces/python")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for variable in ("SNAKEMAKE_PROFILE", "SBATCH_CLUSTERS"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "mine.yaml").write_text("executor: slurm\nrestart-times: 7\n")
    return configure


def settings(*options):
    return parse_args(slurm_options(options))[1]


@pytest.mark.parametrize("options", [[], ["-n"], ["--profile", "mine.yaml", "-e", "local"]])
def test_a_local_run_gets_no_cluster_defaults(options):
    assert slurm_options(options) is None


def test_options_beat_profiles_which_beat_the_defaults(monkeypatch):
    default = settings(*SLURM, "--jobs", "9")
    assert (default.jobs, default.retries, default.latency_wait) == (9, 2, 60)
    own = settings("--profile", "mine.yaml")
    assert (own.executor, own.retries, own.latency_wait) == ("slurm", 7, 60)
    assert settings("--profile", "mine.yaml", "--retries", "0").retries == 0
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "mine.yaml")
    assert settings().retries == 7
    assert settings(*SLURM, "--profile", "none").retries == 2


@pytest.mark.parametrize(
    ("age", "storage", "command"),
    [(300, "slurmdbd", "squeue"), (60, "slurmdbd", "sacct"), (60, "none", "squeue")],
)
def test_accounting_is_asked_only_where_the_queue_forgets_too_soon(site, age, storage, command):
    site(f"AccountingStorageType = accounting_storage/{storage}\nMinJobAge   = {age} sec")
    assert settings(*SLURM).slurm_status_command == command
    assert settings(*SLURM, "--slurm-status-command", "squeue").slurm_status_command == "squeue"


@pytest.mark.parametrize(
    ("profile", "command"),
    [
        ("default-resources: {clusters: far}", "sacct"),
        ("default-resources: [slurm_cluster=far]", "sacct"),
        ("set-resources: {tune: {cluster: far}}", "sacct"),
        ("default-resources: {slurm_extra: \"'-M far'\"}", "sacct"),
        ("default-resources: {slurm_partition: cluster}", "squeue"),
    ],
)
def test_jobs_on_another_cluster_are_followed_through_accounting(tmp_path, profile, command):
    (tmp_path / "far.yaml").write_text(profile)
    assert settings(*SLURM, "--profile", "far.yaml").slurm_status_command == command


def test_another_cluster_may_be_named_by_an_option_or_a_variable(monkeypatch):
    assert settings(*SLURM, "--default-resources", "clusters=far").slurm_status_command == "sacct"
    monkeypatch.setenv("SBATCH_CLUSTERS", "far")
    assert settings(*SLURM).slurm_status_command == "sacct"


def test_the_manuals_command_and_profile_are_understood(tmp_path):
    page = ROOT / "docs/cluster.md"
    command = shlex.split(fenced(page, "sh")[0].splitlines()[-1])
    asked = settings(*command[command.index("--") + 1 :])
    assert (asked.executor, asked.jobs, asked.retries) == ("slurm", 50, 2)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(fenced(page, "yaml")[0])
    site = settings("--profile", "site")
    assert (site.executor, site.jobs, site.retries) == ("slurm", 200, 2)


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(RunError, match="no Snakemake profile 'absent'"):
        slurm_options(["--profile", "absent"])
    monkeypatch.setattr(slurm, "find_spec", lambda name: None)
    with pytest.raises(RunError, match="pip install 'snakemake-executor-plugin-slurm"):
        slurm_options(SLURM)
    monkeypatch.setattr(slurm, "find_spec", lambda name: True)
    monkeypatch.setattr("sys.executable", "/my python/bin/python")
    with pytest.raises(RunError, match="no spaces"):
        slurm_options(SLURM)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RunError, match="login node"):
        slurm_options(SLURM)
