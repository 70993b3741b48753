"""Render the analysis. Each stage stores its files in one artifact, which publication unpacks."""

from qreferee.findings import Analysis, Exhibits
from qreferee.store.columns import pack_files, unpack_files
from qreferee.store.context import Context
from qreferee.store.jobs import TIMINGS


def _analysis(context: Context) -> Analysis:
    analysis = Analysis.model_validate_json(context.read("analysis")["json"][0].as_py())
    if context.paths(f"{TIMINGS}shown"):
        measured = context.read(f"{TIMINGS}shown")["json"][0].as_py()
        analysis.exhibits.figures += Exhibits.model_validate_json(measured).figures
    return analysis


def format_tables(context: Context) -> None:
    from qreferee.report.tables import render_tables

    context.write("tables", pack_files(render_tables(_analysis(context))))


def figures(context: Context) -> None:
    from qreferee.report.figures import render_figures

    context.write("figures", pack_files(render_figures(_analysis(context))))


def report(context: Context) -> None:
    from qreferee.report.page import render_report

    drawn = unpack_files(context.read("figures"))
    context.write("report", pack_files(render_report(_analysis(context), drawn)))
