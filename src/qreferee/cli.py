"""The command line. The current folder is the project; each command imports its own needs."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qreferee.commands.arguments import PROJECT, AnyName, Cores, Name, Passed, study_name
from qreferee.commands.init_options import init_command
from qreferee.errors import exit_on_error
from qreferee.store.layout import Study

app = typer.Typer(
    help="Does the quantum part of your model help?\n\n"
    "Start with init, try the study with run, then freeze it and run it again.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


app.command("init")(init_command)


@app.command()
def plan(name: Name) -> None:
    """Check a study and show its jobs and cost, without running it."""
    from qreferee.commands.plan import show_plan

    show_plan(Study(PROJECT, name))


@app.command()
def run(
    name: Name,
    options: Passed = None,
    cores: Cores = None,
    keep_features: Annotated[
        bool, Option("--keep-features", help="Keep the feature matrices, not only their digests.")
    ] = False,
) -> None:
    """Run what is missing and print the verdicts. Options after -- go to Snakemake."""
    from qreferee.commands.run import run_study
    from qreferee.store.jobs import KEEP_FEATURES

    if keep_features:
        os.environ[KEEP_FEATURES] = "1"
    run_study(Study(PROJECT, name), cores, options or [])


@app.command()
def submit(
    name: Name,
    shot_budget: Annotated[
        int,
        Option(
            metavar="SHOTS", min=0, help="The most shots that the study may ask for, over all runs."
        ),
    ],
    options: Passed = None,
    url: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            envvar="QREFEREE_CLOUD_URL",
            help="The cloud; by default, Perceval's.",
        ),
    ] = None,
    wait: Annotated[
        int, Option(metavar="SECONDS", min=0, max=10**8, help="How long to wait for a job.")
    ] = 3600,
    cores: Cores = None,
) -> None:
    """Run a study, and let it send jobs to the cloud. This costs money.

    Options after -- go to Snakemake.
    """
    from qreferee.commands.submit import submit

    submit(Study(PROJECT, name), shot_budget, url, wait, cores, options or [])


@app.command()
def settle(
    name: Name,
    job: Annotated[str, Argument(metavar="JOB", help="The job's name, qreferee-...")],
    job_id: Annotated[
        str | None, Option(metavar="ID", help="The job exists, with this id.")
    ] = None,
    not_created: Annotated[bool, Option("--not-created", help="The job does not exist.")] = False,
    abandon: Annotated[
        bool, Option("--abandon", help="Give the job up, and count its shots as spent.")
    ] = False,
) -> None:
    """Say what became of a cloud job that a run could not account for."""
    from qreferee.commands.submit import settle

    settle(Study(PROJECT, name), job, job_id, not_created, abandon)


@app.command()
def freeze(name: Name) -> None:
    """Pin a study, so that its next run counts.

    This fixes the protocol, seeds, data and source, and prints the digest to cite.
    """
    from qreferee.commands import freeze

    freeze.freeze(Study(PROJECT, name))


@app.command()
def amend(
    name: Name,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it changed. The report shows this.")],
) -> None:
    """Change a frozen study, on the record."""
    from qreferee.commands import freeze

    freeze.amend(Study(PROJECT, name), reason)


@app.command()
def verify(
    target: Annotated[
        str | None,
        Argument(
            metavar="TARGET",
            callback=study_name,
            help="A study, folder or zip; by default, all here.",
        ),
    ] = None,
    expect: Annotated[
        str | None, Option(metavar="DIGEST", help="Fail unless it is the freeze or results digest.")
    ] = None,
    recompute: Annotated[
        bool, Option("--recompute", help="Also rerun the study. This runs its code.")
    ] = False,
) -> None:
    """Check every hash, from the freeze to the tables. Exits 1 unless intact."""
    from qreferee.commands.verify import verify

    if not verify(PROJECT, target, expect, recompute):
        raise typer.Exit(1)


@app.command()
def tables(
    name: AnyName = None,
    archived: Annotated[
        bool, Option("--archived", help="Run the frozen archive's code, not the installed.")
    ] = False,
) -> None:
    """Regenerate the LaTeX tables from stored artifacts alone."""
    from qreferee.commands.tables import tables

    tables(PROJECT, name, archived)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a protocol, for use in an editor."""
    from qreferee.protocol.json_schema import protocol_schema
    from qreferee.store.digests import readable_json

    typer.echo(readable_json(protocol_schema()), nl=False)


@app.command()
def export(
    name: Name,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="The zip; by default, exports/NAME.zip.")
    ] = None,
    with_data: Annotated[
        bool,
        Option(
            "--with-data/--required-only",
            help="Whether to add your rows of data and the per-row predictions; by default, not.",
        ),
    ] = False,
) -> None:
    """Bundle a study as one zip that verifies and regenerates elsewhere."""
    from qreferee.commands.export import export

    export(Study(PROJECT, name), output, with_data=with_data)


@app.command()
def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="List, but remove nothing.")] = False,
    features: Annotated[
        bool, Option("--features", help="Also drop the feature matrices that were kept.")
    ] = False,
) -> None:
    """Remove the artifacts that no plan, manifest or freeze needs."""
    from qreferee.commands.gc import gc

    gc(PROJECT, dry_run, features)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with exit_on_error():
        app(prog_name="qreferee")
