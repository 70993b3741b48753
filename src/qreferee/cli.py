"""The command line. The current folder is the project; each command imports its own needs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from qreferee.errors import exit_on_error
from qreferee.store.layout import Study

app = typer.Typer(
    help="Does the quantum part of your model help?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
PROJECT = Path()
Name = Annotated[str, typer.Argument(metavar="NAME", help="The study in config/NAME.yaml.")]
AnyName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="A study; by default, all.")]


@app.command()
def init(
    name: Name,
    data: Annotated[Path, Option(metavar="FILE", help="CSV, TSV, xlsx, Parquet, npy or npz.")],
    target: Annotated[str, Option(metavar="COLUMN", help="What to predict.")],
    circuit: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Your PennyLane QNode, as the quantum arm.")
    ] = None,
    needs: Annotated[
        list[str] | None, Option(metavar="FILE", help="A file that the circuit reads; repeatable.")
    ] = None,
    task: Annotated[str | None, Option(help="classification or regression.")] = None,
    group: Annotated[str | None, Option(help="Rows that share this column stay together.")] = None,
    id: Annotated[str | None, Option(help="The column that names each row.")] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out; repeatable.")] = None,
    text: Annotated[list[str] | None, Option(help="A column to use as categories.")] = None,
    numbers: Annotated[list[str] | None, Option(help="A column to use as numbers.")] = None,
    label_case: Annotated[str | None, Option(help="merge or keep labels like a and A.")] = None,
    forecast: Annotated[bool, Option("--forecast", help="The rows are steps in time.")] = False,
    horizon: Annotated[int | None, Option(help="Steps ahead to forecast; 1 by default.")] = None,
    inputs: Annotated[
        list[str] | None, Option("--input", "--inputs", help="A further column to forecast from.")
    ] = None,
    time: Annotated[list[str] | None, Option(help="A column that gives the time.")] = None,
    time_format: Annotated[str | None, Option(help="Such as %d/%m/%Y.")] = None,
    spacing: Annotated[
        str | None, Option(help="A step is a fixed `time`, or one of the `rows`.")
    ] = None,
    where: Annotated[list[str] | None, Option(help="COLUMN=VALUE picks one series.")] = None,
    missing: Annotated[list[str] | None, Option(help="A code for a missing value.")] = None,
    separator: Annotated[str | None, Option(help="The character between cells.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark.")] = None,
    thousands: Annotated[str | None, Option(help="The mark between thousands.")] = None,
    header_row: Annotated[int | None, Option(help="The line of the names; 0 for none.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, such as cp1252.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
) -> None:
    """Write config/NAME.yaml for your own table or series.

    Only --data and --target are needed. The rest is found from the file, or asked for.
    """
    options = dict(locals())
    from qreferee.commands.init import init

    init(Study(PROJECT, options.pop("name")), **options)


@app.command()
def plan(name: Name) -> None:
    """Show the jobs, the parity audit and the cost, without running anything."""
    from qreferee.commands.plan import show_plan

    show_plan(Study(PROJECT, name))


@app.command()
def run(
    name: Name,
    options: Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE OPTIONS]")] = None,
    cores: Annotated[int | None, Option("--cores", "-c", min=1, help="Default: all.")] = None,
) -> None:
    """Run what is missing and print the verdicts."""
    from qreferee.commands.run import run_study

    run_study(Study(PROJECT, name), cores, options or [])


@app.command()
def submit(
    name: Name,
    shot_budget: Annotated[
        int, typer.Option(min=0, help="The most shots that the study may ask for, over all runs.")
    ],
    options: Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE OPTIONS]")] = None,
    url: Annotated[
        str | None, typer.Option(envvar="QREFEREE_CLOUD_URL", help="Default: Perceval's address.")
    ] = None,
    wait: Annotated[int, typer.Option(min=0, max=10**8, help="Seconds to wait for a job.")] = 3600,
    cores: Annotated[int | None, typer.Option("--cores", "-c", min=1, help="Default: all.")] = None,
) -> None:
    """Run a study, and let it send jobs to the cloud. This costs money."""
    from qreferee.commands.submit import submit

    submit(Study(PROJECT, name), shot_budget, url, wait, cores, options or [])


@app.command()
def settle(
    name: Name,
    job: Annotated[str, typer.Argument(metavar="JOB", help="The job's name, qreferee-...")],
    job_id: Annotated[str | None, typer.Option(help="It exists, with this id.")] = None,
    not_created: Annotated[bool, typer.Option("--not-created", help="It does not exist.")] = False,
    abandon: Annotated[bool, typer.Option("--abandon", help="Give it up, as paid.")] = False,
) -> None:
    """Say what became of a cloud job that a run could not account for."""
    from qreferee.commands.submit import settle

    settle(Study(PROJECT, name), job, job_id, not_created, abandon)


@app.command()
def freeze(name: Name) -> None:
    """Pin the protocol, seeds, data and source, and print the digest to cite."""
    from qreferee.commands import freeze

    freeze.freeze(Study(PROJECT, name))


@app.command()
def amend(name: Name, reason: Annotated[str, Option(help="Shown in the report.")]) -> None:
    """Change a frozen study, on the record."""
    from qreferee.commands import freeze

    freeze.amend(Study(PROJECT, name), reason)


@app.command()
def verify(
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TARGET]", help="A study, folder or zip; by default, all here."),
    ] = None,
    expect: Annotated[str | None, Option(metavar="DIGEST", help="The cited digest.")] = None,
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
    """Print the JSON Schema of a protocol, for an editor to check against."""
    from qreferee.protocol.json_schema import protocol_schema
    from qreferee.store.digests import readable_json

    typer.echo(readable_json(protocol_schema()), nl=False)


@app.command()
def export(
    name: Name,
    output: Annotated[Path | None, Option(help="Default: exports/NAME.zip.")] = None,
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
    with exit_on_error():
        app(prog_name="qreferee")
