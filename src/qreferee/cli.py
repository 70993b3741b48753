"""The command line. The current folder is the project; each command imports its own needs."""

from pathlib import Path
from typing import Annotated

import typer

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
def plan(name: Name) -> None:
    """Show the jobs, the parity audit and the cost, without running anything."""
    from qreferee.commands.plan import show_plan

    show_plan(Study(PROJECT, name))


@app.command()
def run(
    name: Name,
    options: Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE OPTIONS]")] = None,
    cores: Annotated[int | None, typer.Option("--cores", "-c", min=1, help="Default: all.")] = None,
) -> None:
    """Run what is missing and print the verdicts."""
    from qreferee.commands.run import run_study

    run_study(Study(PROJECT, name), cores, options or [])


@app.command()
def freeze(name: Name) -> None:
    """Pin the protocol, seeds, data and source, and print the digest to cite."""
    from qreferee.commands import freeze

    freeze.freeze(Study(PROJECT, name))


@app.command()
def amend(name: Name, reason: Annotated[str, typer.Option(help="Shown in the report.")]) -> None:
    """Change a frozen study, on the record."""
    from qreferee.commands import freeze

    freeze.amend(Study(PROJECT, name), reason)


@app.command()
def verify(
    name: AnyName = None,
    expect: Annotated[str | None, typer.Option(metavar="DIGEST", help="The cited digest.")] = None,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Also rerun the study. This runs its code.")
    ] = False,
) -> None:
    """Check every hash, from the freeze to the tables. Exits 1 unless intact."""
    from qreferee.commands.verify import verify

    if not verify(PROJECT, name, expect, recompute):
        raise typer.Exit(1)


@app.command()
def tables(
    name: AnyName = None,
    archived: Annotated[
        bool, typer.Option("--archived", help="Run the frozen archive's code, not the installed.")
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
    output: Annotated[Path | None, typer.Option(help="Default: exports/NAME.zip.")] = None,
    required_only: Annotated[
        bool, typer.Option("--required-only", help="Leave out data, features and predictions.")
    ] = False,
) -> None:
    """Bundle a study as one zip that verifies and regenerates elsewhere."""
    from qreferee.commands.export import export

    export(Study(PROJECT, name), output, required_only)


@app.command()
def gc(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List, but remove nothing.")] = False,
    features: Annotated[
        bool, typer.Option("--features", help="Also drop feature matrices that can be rebuilt.")
    ] = False,
) -> None:
    """Remove the artifacts that no plan, manifest or freeze needs."""
    from qreferee.commands.gc import gc

    gc(PROJECT, dry_run, features)


def main() -> None:
    with exit_on_error():
        app(prog_name="qreferee")
