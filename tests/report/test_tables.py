import re
import shutil
import subprocess
import sys
import unicodedata

import pytest
from support.analyses import AWKWARD, CAVEAT, analysis, awkward_analysis, finding, wide_table

from qreferee.errors import ProtocolError
from qreferee.findings import Column, Exhibits, Table
from qreferee.report.latex import escape
from qreferee.report.tables import render_tables


@pytest.fixture
def typeset(tmp_path):
    """Compile every table in a plain article; give the text that lands on its pages."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")

    def run(study, points=10, body=""):
        files = render_tables(study)
        (tmp_path / "tables").mkdir()
        for path, content in files.items():
            (tmp_path / path).write_bytes(content)
        inputs = "".join(rf"\input{{{path}}}" for path in files if path.startswith("tables/"))
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass[{points}pt]{{article}}\usepackage{{booktabs}}\input{{numbers}}"
            rf"\pagestyle{{empty}}\begin{{document}}{body}{inputs}\end{{document}}"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        log = (tmp_path / "paper.log").read_text("latin-1")
        assert done.returncode == 0, log[-1500:]
        assert not re.findall(r"(?:Overfull|Float too large|Missing character).*", log)
        text = subprocess.check_output(["pdftotext", "-raw", "paper.pdf", "-"], cwd=tmp_path)
        return unicodedata.normalize("NFKC", text.decode())

    return run


def with_tables(*tables, **changes):
    return analysis(exhibits=Exhibits(tables=list(tables)), **changes)


def one_column(name, texts):
    return Table(name=name, caption="C", columns=[Column(heading="H")], rows=[[t] for t in texts])


def macros(study):
    source = render_tables(study)["numbers.tex"].decode()
    return re.findall(r"^\\newcommand\{\\(.*?)\}\{(.*)\}% ", source, re.MULTILINE)


def test_awkward_text_reads_back_from_the_pdf(typeset):
    study = awkward_analysis()
    uses = "".join(rf"\noindent\{name}\par " for name, _ in macros(study) if "Caveats" not in name)
    text = re.sub(r"\s", "", typeset(study, body=r"{\raggedright " + uses + "}"))
    for literal in ("[a]*b*", "5%d&e#f\\input{g}$h", '<j>|k|"l"--!', AWKWARD[1].replace(" ", "")):
        assert literal in text
    for degraded in ("U+0000", "U+202E", "U+0416", "U+4E2D", "U+0639", "U+1F642"):
        assert f"⟨{degraded}⟩" in text
    assert re.search("η[Δ∆]≤×−±R2", text)


def test_every_character_that_is_set_compiles(typeset):
    characters = [chr(code) for code in range(0x2800) if "U+" not in escape(chr(code))]
    assert len(characters) > 400
    lines = [" ".join(characters[i : i + 20]) for i in range(0, len(characters), 20)]
    table = one_column("all", lines).model_copy(update={"caption": " ".join(characters)})
    assert "ß" in typeset(with_tables(table, caveats=[]))


@pytest.mark.parametrize("points", [10, 11, 12])
def test_large_tables_stay_on_the_page_and_lose_nothing(typeset, points):
    prose = Table(
        name="prose",
        caption="A caption that runs long. " * 8,
        columns=[Column(heading="A heading of several words")] * 12,
        rows=[["Some words that need wrapping, over and over. " * 3] * 12] * 4,
    )
    text = typeset(with_tables(wide_table(), prose, findings=[finding(count=100)]), points)
    assert all(f"{column}c" in text for column in range(12))
    assert all(f"row{row}x" in text for row in range(150))
    assert all(f"rank {8 * row} rff" in text for row in range(1, 101))
    assert set(re.findall(r"Table (\d+):", text)) == {"1", "2", "3"}
    assert text.count(CAVEAT) == text.count("Table ")


@pytest.mark.parametrize("body", ["", "A paragraph that has not ended. "])
def test_more_tables_than_latex_holds_by_default(typeset, body):
    tables = [one_column(f"t{index}", ["x"] * (index % 2)) for index in range(70)]
    assert "Table 71:" in typeset(with_tables(*tables, findings=[]), body=body)


def test_macros_have_predictable_names_and_work_in_maths(typeset):
    study = analysis(exhibits=Exhibits(numbers={"best_score": 0.98123, "η at -0.5": -2}))
    defined = dict(macros(study))
    assert defined["qrDemoBestScore"] == "0.9812"
    assert defined["qrDemoAdvantageVerdict"] == "inconclusive"
    body = r"$x=\qrDemoEtaAtMinusZeroPointFive$ $p\qrDemoAdvantageDigitsRankOneSixP$"
    assert "x=−2p<0.001" in re.sub(r"\s", "", typeset(study, body=body))


def test_macros_that_would_collide_keep_their_own_names():
    numbers = {"a_b": 1, "aB": 2, "a-b": 3, "中": 4, "文": 5, "advantage verdict": 6}
    twice = finding(slices=finding().slices * 2)
    defined = macros(analysis(exhibits=Exhibits(numbers=numbers), findings=[twice]))
    names = [name for name, _ in defined]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[A-Za-z]+", name) for name in names)
    fewer = macros(analysis(exhibits=Exhibits(numbers={"a-b": 3, "aB": 2}), findings=[]))
    assert set(fewer) <= set(defined)


def test_small_gaps_get_more_digits():
    small = finding().slices[0].model_copy(update={"estimate": 2e-4, "ci_low": 0, "ci_high": 4e-4})
    defined = dict(macros(analysis(findings=[finding(slices=[small])])))
    assert defined["qrDemoAdvantageDigitsRankEightEstimate"] == "+0.00020"


def test_exploratory_marks_follow_the_draft_and_the_finding():
    late = finding(
        "late",
        exploratory=True,
        remarks=["It was unsupported."],
        exhibits=Exhibits(tables=[one_column("late", ["x"])]),
    )
    study = with_tables(one_column("own", ["x"]), findings=[finding(), late])
    files = render_tables(study)
    assert [path for path in files if b"exploratory" not in files[path]] == ["tables/own.tex"]
    assert b"late: inconclusive (exploratory). It was unsupported." in files["tables/verdicts.tex"]
    assert b"advantage: inconclusive." in files["tables/verdicts.tex"]
    draft = render_tables(study.model_copy(update={"draft": True}))
    assert all(b"exploratory" in content for content in draft.values())


@pytest.mark.parametrize("names", [["Verdicts"], ["gap", "GAP"], ["../up"]])
def test_bad_file_names_are_refused(names):
    with pytest.raises(ProtocolError, match=names[-1]):
        render_tables(with_tables(*(one_column(name, []) for name in names)))


def test_tables_import_nothing_heavy():
    code = "import sys, qreferee.report.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numpy", "pandas"} & set(loaded)
