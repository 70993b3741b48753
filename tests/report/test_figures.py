import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import matplotlib.style
import pytest
from support.analyses import CAVEAT, KINDS, analysis, awkward_analysis, figure, finding

from qreferee.errors import ProtocolError
from qreferee.findings import Exhibits, Panel, Series, Slice
from qreferee.report.canvas import STYLE, finish
from qreferee.report.figures import render_figures
from qreferee.report.gaps import draw_gaps
from qreferee.report.panels import draw_panels

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def with_figures(*figures, **changes):
    return analysis(**{"findings": [], "exhibits": Exhibits(figures=list(figures))} | changes)


def text_of(pdf):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    return subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=pdf).decode()


def test_bytes_ignore_the_clock_and_the_users_style(monkeypatch):
    study = with_figures(figure("heatmap"), findings=[finding(), finding("shut", 0)])
    files = render_figures(study)
    assert set(files) == {
        f"figures/{name}.{suffix}"
        for name in ("advantage_gaps", "heatmap")
        for suffix in ("pdf", "svg")
    }
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 20, "text.usetex": True, "savefig.bbox": "tight"}):
        assert render_figures(study) == files
    pdf = files["figures/heatmap.pdf"]
    assert b"/FontFile2" in pdf
    assert not re.search(rb"/Subtype /(Type3|Image)", pdf)


def test_awkward_text_stays_text():
    files = render_figures(awkward_analysis().model_copy(update={"caveats": []}))
    text = text_of(files["figures/bars.pdf"])
    for literal in ("_$guide$", "$h^2$", "_first", "<script>", "Жук", "⟨U+4E2D⟩", "η Δ ≤"):
        assert literal in text


def test_notes_mark_caveats_and_exploratory_findings():
    files = render_figures(analysis(findings=[finding("a"), finding("b", exploratory=True)]))
    a, b = (text_of(files[f"figures/{claim}_gaps.pdf"]) for claim in "ab")
    assert CAVEAT in a and "exploratory" not in a
    assert CAVEAT in b and "exploratory" in b
    assert "gap in balanced accuracy (95% interval)" in a
    assert CAVEAT.encode() not in files["figures/a_gaps.svg"]
    draft = render_figures(with_figures(figure("points"), draft=True))
    assert "exploratory" in text_of(draft["figures/points.pdf"])


def test_the_forest_plot_puts_each_slice_on_its_own_row():
    slices = [
        Slice(label="a", verdict="not tested", reason=""),
        Slice(label="b", verdict="supported", reason="", estimate=3, ci_low=2, ci_high=5),
        Slice(label="c", verdict="unsupported", reason="", estimate=1, min_effect=2.5),
    ]
    canvas, legend = draw_gaps(finding(slices=slices))
    (axes,) = canvas.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b", "c"]
    assert legend["supported"].get_xydata().tolist() == [[3, 1]]
    assert legend["unsupported"].get_xydata().tolist() == [[1, 2]]
    assert axes.collections[0].get_segments()[0].tolist() == [[2, 1], [5, 1]]
    assert "minimum effect (2.5)" in legend
    assert axes.get_xlim()[0] <= 0


def test_heatmap_cells_follow_their_x_and_not_their_order():
    series = [Series(x=[2, 3], y=[20, 30]), Series(x=[3, 1], y=[3, 1])]
    plot = figure("heatmap").model_copy(update={"panels": [Panel(series=series)]})
    cells = draw_panels(plot)[0].axes[0].collections[0].get_array()
    assert cells.tolist() == [[None, 20, 30], [1, None, 3]]


@pytest.mark.parametrize("kind", KINDS)
def test_empty_constant_and_non_positive_values_draw_on_log_axes(kind):
    columns = [[None, None], [0, 0], [-1, 1e-4], [1e-9, 10]]
    panels = [Panel(series=[Series(x=[0, 10], y=y)]) for y in columns] + [Panel(series=[])]
    plot = figure(kind, log_x=True, log_y=True).model_copy(update={"panels": panels})
    text = text_of(render_figures(with_figures(plot))[f"figures/{kind}.pdf"])
    assert "accuracy" in text
    assert not re.search(r"\$|mathdefault|nan", text)


def test_a_log_axis_hides_no_value():
    plot = figure("points", series=1, log_y=True)
    low, high = draw_panels(plot)[0].axes[0].get_ylim()
    values = plot.panels[0].series[0].low
    assert low <= min(values) < 0 < high


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
def test_the_largest_figures_keep_their_panels_apart(kind):
    with matplotlib.style.context(["default", STYLE]):
        canvas, legend = draw_panels(figure(kind, panels=25, series=12))
        finish(canvas, legend, CAVEAT)
        boxes = [axes.get_tightbbox().padded(-1) for axes in canvas.axes]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(axes.bbox.width > canvas.dpi for axes in canvas.axes[:25])


def test_clashing_names_are_refused():
    with pytest.raises(ProtocolError, match="'advantage_gaps' and 'Advantage_Gaps'"):
        render_figures(with_figures(figure("bars", name="Advantage_Gaps"), findings=[finding()]))


def test_an_equivalence_margin_is_marked_on_both_sides():
    canvas, legend = draw_gaps(finding(kind="equivalence"))
    dashed = [line for line in canvas.axes[0].lines if line.get_linestyle() == "--"]
    assert [line.get_xdata()[0] for line in dashed] == [0.015, -0.015]
    assert "± margin (0.015)" in legend


def test_every_named_category_keeps_its_label():
    names = [f"a long name that wraps onto a second line, number {i}" for i in range(20)]
    (axes,) = draw_panels(figure("bars", series=1, x=names))[0].axes
    assert [label.get_text().replace("\n", " ") for label in axes.get_xticklabels()] == names


def test_the_pages_copy_keeps_its_text_as_text_and_its_marks_resolve():
    copy = render_figures(awkward_analysis())["figures/bars.svg"]
    svg = ElementTree.fromstring(copy)
    assert "<script>" in " ".join(text.text or "" for text in svg.iterfind(".//{*}text"))
    used = {use.get("href")[1:] for use in svg.iterfind(".//{*}use")}
    assert used and used <= {element.get("id") for element in svg.iter()}
    assert not re.search(rb"DejaVuSans-| style=", copy)


@pytest.mark.parametrize("low", [0.15, 0.0031])
@pytest.mark.parametrize("ratio", [1.02, 1.15, 1.5, 3, 6, 40])
def test_the_labels_of_a_narrow_log_axis_stay_apart(low, ratio):
    errors = Series(label="", x=["a", "b", "c"], y=[low, 1.001 * low, ratio * low])
    drawn = figure("intervals", log_y=True).model_copy(
        update={"panels": [Panel(series=[errors])] * 10}
    )
    with matplotlib.style.context(STYLE):
        canvas, legend = draw_panels(drawn)
        finish(canvas, legend, CAVEAT)
        axes = canvas.axes[0]
        start, end = axes.get_xlim()
        shown = [text for text in axes.get_xticklabels() if start <= text.get_position()[0] <= end]
        boxes = [text.get_window_extent() for text in shown]
    assert len(boxes) >= 2 and all(box.count_overlaps(boxes) == 1 for box in boxes)
