"""The command line. The current folder is the project; each command imports its own needs."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qreferee.commands.arguments import PROJECT, AnyName, Cores, Name, Passed, column, study_name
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


@app.command()
def init(
    name: Name,
    data: Annotated[Path, Option(metavar="FILE", help="CSV, TSV, xlsx, Parquet, npy or npz.")],
    target: Annotated[str, column("What to predict.")],
    circuit: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Your PennyLane QNode, as the quantum arm.")
    ] = None,
    needs: Annotated[
        list[str] | None, Option(metavar="FILE", help="A file that the circuit reads; repeatable.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="KIND", help="classification or regression.")
    ] = None,
    group: Annotated[str | None, column("Rows that share its value stay together.")] = None,
    id: Annotated[str | None, column("The column that names each row.")] = None,
    ignore: Annotated[list[str] | None, column("Leave it out; repeatable.")] = None,
    text: Annotated[list[str] | None, column("Use it as categories; repeatable.")] = None,
    numbers: Annotated[list[str] | None, column("Use it as numbers; repeatable.")] = None,
    label_case: Annotated[
        str | None, Option(metavar="merge|keep", help="Whether labels like a and A are one class.")
    ] = None,
    forecast: Annotated[
        bool,
        Option("--forecast", help="The rows are steps in time. The next six options need this."),
    ] = False,
    horizon: Annotated[
        int | None, Option(metavar="STEPS", help="How far ahead to forecast; 1 by default.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", "--inputs", metavar="COLUMN", help="Also forecast from it; repeatable."),
    ] = None,
    time: Annotated[list[str] | None, column("It gives the time; repeatable.")] = None,
    time_format: Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y.")] = None,
    spacing: Annotated[
        str | None, Option(metavar="time|rows", help="A step is a fixed time, or one row.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Pick one series of several; repeatable."),
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help="It marks a missing value; repeatable.")
    ] = None,
    separator: Annotated[str | None, Option(metavar="MARK", help="The mark between cells.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark.")] = None,
    thousands: Annotated[str | None, Option(metavar="MARK", help="The thousands mark.")] = None,
    header_row: Annotated[
        int | None, Option(metavar="LINE", help="The line of the column names; 0 for none.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as cp1252, if not UTF-8.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Write config/NAME.yaml for your own table or series.

    Only --data and --target are needed. The rest is found from the file; where the file leaves
    a doubt, the error names the option to add.
    """
    options = dict(locals())
    from qreferee.commands.init import init

    init(Study(PROJECT, options.pop("name")), **options)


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
) -> None:
    """Run what is missing and print the verdicts. Options after -- go to Snakemake."""
    from qreferee.commands.run import run_study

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
    required_only: Annotated[
        bool, Option("--required-only", help="Leave out data, features and predictions.")
    ] = False,
) -> None:
    """Bundle a study as one zip that verifies and regenerates elsewhere."""
    from qreferee.commands.export import export

    export(Study(PROJECT, name), output, required_only)


@app.command()
def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="List, but remove nothing.")] = False,
    features: Annotated[
        bool, Option("--features", help="Also drop feature matrices that can be rebuilt.")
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
