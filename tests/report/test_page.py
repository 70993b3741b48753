import base64
from collections import defaultdict
from html.parser import HTMLParser

from support.analyses import AWKWARD, CAVEAT, analysis, awkward_analysis, finding, wide_table

from qreferee.findings import Exhibits
from qreferee.report.figures import render_figures
from qreferee.report.page import render_report
from qreferee.report.tables import render_tables


class Page(HTMLParser):
    """A report as a browser would read it. Figures are blank unless they are given."""

    def __init__(self, study, figures=None):
        super().__init__()
        self.tags, self.text = defaultdict(list), ""
        blank = defaultdict(lambda: b'<svg width="300pt"></svg>')
        self.feed(render_report(study, figures or blank)["report.html"].decode())

    def handle_starttag(self, tag, attributes):
        self.tags[tag].append(dict(attributes))

    def handle_data(self, data):
        self.text += data


def test_the_page_runs_from_question_to_methods():
    study = analysis(findings=[finding(remarks=["It was unsupported."])])
    text = Page(study).text
    expected = [
        study.question,
        study.headline,
        CAVEAT,
        study.findings[0].sentence,
        "It was unsupported.",
        study.alarms[0].detail,
        study.audits[1].detail,
        study.audits[0].detail,
        study.findings[0].slices[0].reason,
        study.amendments[0].reason,
        "after results existed",
        "arms.esn: added",
        study.provenance["protocol"],
        study.credits[0],
        study.methods,
    ]
    assert sorted(expected, key=text.index) == expected


def test_the_page_holds_its_figures_and_links_nowhere_else():
    study = analysis(findings=[finding()])
    figures = render_figures(study)
    page = Page(study, figures)
    (image,) = page.tags["img"]
    svg = base64.b64decode(image["src"].removeprefix("data:image/svg+xml;base64,"))
    assert svg == figures["figures/advantage_gaps.svg"]
    ids = {f"#{tag['id']}" for tags in page.tags.values() for tag in tags if "id" in tag}
    assert {link["href"] for link in page.tags["a"]} <= ids
    assert "url(" not in page.text and "@import" not in page.text


def test_awkward_text_stays_text():
    page = Page(awkward_analysis())
    assert "script" not in page.tags and "j" not in page.tags
    assert all(set(image) == {"src", "alt", "style"} for image in page.tags["img"])
    assert all(text in page.text for text in AWKWARD if "\x00" not in text)
    assert "⟨U+0000⟩⟨U+001B⟩⟨U+202E⟩" in page.text and "\u202e" not in page.text


def test_only_drafts_and_late_claims_are_called_exploratory():
    def marks(**changes):
        return Page(analysis(**changes)).text.count("exploratory")

    assert marks(draft=True) > marks(findings=[finding(exploratory=True)]) > marks()


def test_long_tables_fold_and_keep_every_row():
    assert not Page(analysis(exhibits=Exhibits(tables=[wide_table(5)]))).tags["details"]
    page = Page(analysis(findings=[finding(count=100)], exhibits=Exhibits(tables=[wide_table()])))
    assert len(page.tags["details"]) == 2
    assert "row149x" in page.text and "rank 800" in page.text


def test_a_caveat_is_stated_once():
    study = analysis(exhibits=Exhibits(tables=[wide_table()]))
    assert Page(study).text.count(CAVEAT) == 1


def test_each_interval_says_its_level():
    study = analysis(findings=[finding("a", kind="equivalence"), finding("b", confidence=0.99)])
    tables = render_tables(study)["tables/verdicts.tex"].decode().replace("\\%", "%")
    for text in (Page(study).text, " ".join(tables.split())):
        assert text.count("with its 95% interval. Support needs the narrower 90% interval") == 1
        assert text.count("with its 99% interval.") == text.count("90% interval") == 1
    assert "Estimate95% interval" in Page(study).text


def test_a_verdicts_numbers_get_minus_signs_and_names_keep_their_hyphens():
    sentence = "On run-2, shift -1, the gap is -0.008 (95% interval -0.020 to -0.001)."
    text = Page(analysis(findings=[finding(sentence=sentence)])).text
    assert "On run-2, shift -1, the gap is −0.008 (95% interval −0.020 to −0.001)." in text


def test_the_answer_comes_first_and_a_drawing_stays_text():
    study = analysis(answer=["It does not help."], drawings={"mine": "0: ─<j>─\n1: ─RX─"})
    page = Page(study)
    assert page.text.index("It does not help.") < page.text.index(study.headline)
    assert study.drawings["mine"] in page.text and "j" not in page.tags


def test_the_list_of_verdicts_states_each_claim_and_leaves_self_checks_to_the_audits():
    claims = [finding(f"c{i}", statement=f"arm {i} wins") for i in range(4)]
    check = finding("schema", self_check=True, verdict="unsupported", sentence="A row is lost.")
    page = Page(analysis(findings=[check, *claims], audits=[]))
    verdicts, audits = page.text.split("Alarms and audits")
    assert "c3: arm 3 wins" in verdicts and "audits (1 failed)" in verdicts
    assert "schema" not in verdicts and "failedschema A row is lost." in audits


def test_a_long_caveat_folds_behind_its_first_sentence():
    caveat = "Drafts used 5 rows. " + "More words follow. " * 20
    html = render_report(analysis(findings=[], caveats=[caveat]), {})["report.html"].decode()
    assert "<summary>Drafts used 5 rows.</summary> More words" in html


def test_the_table_of_verdicts_states_each_claim():
    findings = [
        finding(statement="a wins"),
        finding("schema", self_check=True, verdict="supported"),
    ]
    text = render_tables(analysis(findings=findings))["tables/verdicts.tex"].decode()
    assert "advantage, that a wins: inconclusive." in text and "schema: passed." in text
