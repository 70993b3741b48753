"""The options of `qreferee init`. The command itself loads only when it is called."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qreferee.commands.arguments import PROJECT, Name, column
from qreferee.store.layout import Study


def init_command(
    name: Name,
    data: Annotated[
        list[Path], Option(metavar="FILE", help="CSV, TSV, xlsx, Parquet, npy or npz; repeatable.")
    ],
    target: Annotated[str, column("What to predict.")],
    test_data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="An official test set: the rows to hold back."),
    ] = None,
    circuit: Annotated[
        list[str] | None,
        Option(
            "--circuit",
            "--model",
            metavar="FILE.py:NAME|FILE.qasm",
            help="Your circuit, network or Qiskit model; repeatable.",
        ),
    ] = None,
    kind: Annotated[
        str | None,
        Option("--as", metavar="features|kernel|trained", help="How the circuit is used."),
    ] = None,
    kernel: Annotated[
        str | None,
        Option(metavar="fidelity|projected|aligned", help="The circuit's kind of kernel."),
    ] = None,
    input_state: Annotated[
        str | None, Option(metavar="1,0,1,0", help="The photons that enter each mode.")
    ] = None,
    shots: Annotated[
        int | None, Option(metavar="COUNT", help="Judge it with finite shots.")
    ] = None,
    noise: Annotated[
        str | None,
        Option(metavar="STRENGTH|NAME", help="Depolarising noise, or a noise model in its file."),
    ] = None,
    bond: Annotated[
        int | None, Option(metavar="SIZE", help="Approximate it with this bond dimension.")
    ] = None,
    measured: Annotated[
        Path | None, Option(metavar="FILE", help="What a device gave for each row; needs --id.")
    ] = None,
    train_sizes: Annotated[
        list[int] | None,
        Option("--train-size", metavar="ROWS", help="Does it need fewer rows? Repeatable."),
    ] = None,
    parameter_counts: Annotated[
        list[int] | None,
        Option("--parameter-count", metavar="COUNT", help="Or fewer parameters? Repeatable."),
    ] = None,
    bonds: Annotated[
        list[int] | None,
        Option("--bonds", metavar="SIZE", help="Which bond keeps its score? Repeatable."),
    ] = None,
    epochs: Annotated[int | None, Option(metavar="COUNT", help="For a Torch module.")] = None,
    weights_from: Annotated[
        str | None, Option(metavar="TEXT", help="Where its weights came from, if not these rows.")
    ] = None,
    needs: Annotated[
        list[str] | None, Option(metavar="FILE", help="A file that the circuit reads; repeatable.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="KIND", help="classification or regression.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="The score to judge by, such as roc_auc.")
    ] = None,
    group: Annotated[str | None, column("Rows that share its value stay together.")] = None,
    group_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Its brackets pick the group out of --group.")
    ] = None,
    time: Annotated[list[str] | None, column("Split rows by this time; repeatable.")] = None,
    time_format: Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y.")] = None,
    rows: Annotated[
        str | None,
        Option(metavar="independent|ordered", help="Split rows at random, or by their order."),
    ] = None,
    held_back_share: Annotated[
        float | None, Option(metavar="SHARE", help="The share of rows to hold back, up to 0.8.")
    ] = None,
    id: Annotated[str | None, column("The column that names each row.")] = None,
    ignore: Annotated[list[str] | None, column("Leave it out; repeatable.")] = None,
    text: Annotated[list[str] | None, column("Use it as categories; repeatable.")] = None,
    numbers: Annotated[list[str] | None, column("Use it as numbers; repeatable.")] = None,
    keep_outliers: Annotated[
        list[str] | None, column("Its wild values or stray labels are real; repeatable.")
    ] = None,
    label_case: Annotated[
        str | None, Option(metavar="merge|keep", help="Whether labels like a and A are one class.")
    ] = None,
    na_labels: Annotated[
        str | None, Option(metavar="keep|drop", help="Whether a label such as NA is a class.")
    ] = None,
    forecast: Annotated[
        bool,
        Option("--forecast", help="The rows are steps in time. The next four options need this."),
    ] = False,
    horizon: Annotated[
        int | None, Option(metavar="STEPS", help="How far ahead to forecast; 1 by default.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", "--inputs", metavar="COLUMN", help="Also forecast from it; repeatable."),
    ] = None,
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
    header_lines: Annotated[
        int | None, Option(metavar="COUNT", help="The lines of the header, if more than one.")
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
