"""The options of `qreferee init`. The command itself loads only when it is called."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qreferee.commands.arguments import PROJECT, Name, column
from qreferee.store.layout import Study


def init_command(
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
