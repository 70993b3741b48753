"""A result shows itself, and saves without touching what is not its own."""

import pandas as pd
import pytest

from qreferee.api.result import Result
from qreferee.errors import QrefereeError
from qreferee.findings import Analysis, Exhibits, Finding, Slice


def result(claim="advantage", estimate=None):
    piece = Slice(label="data", verdict="supported", reason="why", estimate=estimate)
    finding = Finding(
        claim=claim,
        kind="superiority",
        verdict="supported",
        sentence="It beats <svm>.",
        quantity="gap",
        slices=[piece],
    )
    empty = {key: [] for key in ("audits", "alarms", "caveats", "credits")}
    texts = dict.fromkeys(("study", "question", "headline", "methods"), "words")
    analysis = Analysis(
        draft=False, findings=[finding], exhibits=Exhibits(), provenance={}, **empty, **texts
    )
    return Result(analysis, pd.DataFrame({"score": [0.5]}), pd.DataFrame({"prediction": ["a"]}))


def test_every_view_is_marked_exploratory_and_keeps_text_as_text():
    shown = result()
    assert shown.claims.exploratory.all() and shown.scores.exploratory.all()
    assert shown.verdicts == {"advantage": "supported"}
    assert "(exploratory)" in repr(shown) and "advantage: supported. It beats <svm>." in repr(shown)
    assert "exploratory" in shown._repr_html_() and "&lt;svm&gt;" in shown._repr_html_()


def test_saving_again_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    page = result(estimate=0.1).save(tmp_path).read_text()
    assert "exploratory" in page and "qreferee verify" not in page
    assert (tmp_path / "figures/advantage_gaps.pdf").exists()
    second = result("other")
    second.save(tmp_path)
    assert not (tmp_path / "figures/advantage_gaps.pdf").exists()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "claims.parquet"), second.claims)
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (tmp_path / "tables/verdicts.tex").write_text("edited")
    with pytest.raises(QrefereeError, match=r"verdicts\.tex exists"):
        result().save(tmp_path)
    assert pd.read_parquet(tmp_path / "claims.parquet").claim[0] == "other"


def test_a_file_in_the_way_is_named_and_kept(tmp_path):
    (tmp_path / "report.html").write_text("a study's")
    with pytest.raises(QrefereeError, match=r"report\.html exists"):
        result().save(tmp_path)
    with pytest.raises(QrefereeError, match="Could not save"):
        result().save(tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
