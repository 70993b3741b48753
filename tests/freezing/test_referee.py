"""A referee has a zip and a digest from a paper, and may stand in any folder."""

import shutil
import zipfile

import pytest
from support.freezing import copy_of, flip, tree

from qreferee.commands.export import export
from qreferee.commands.verify import verify
from qreferee.errors import ArtifactError
from qreferee.store.manifest import read_manifest


@pytest.fixture
def manifest(finished):
    return read_manifest(finished)


def test_a_zip_is_checked_as_it_is_and_leaves_nothing_behind(study, manifest, tmp_path):
    export(study, tmp_path / "desk/paper 1.zip", with_data=False)
    assert verify(tmp_path / "desk", "paper 1.zip", manifest.digest, recompute=False)
    assert not verify(tmp_path / "desk", "paper 1.zip", "0" * 64, recompute=False)
    assert list(tree(tmp_path / "desk")) == ["paper 1.zip"]


def test_a_folder_zipped_again_on_a_mac_is_intact_until_it_is_edited(study, tmp_path, capsys):
    for stray in (".DS_Store", "tables/._verdicts.tex", "figures/._scores.pdf"):
        (study.results / stray).write_text("x")
    (study.frozen / "._plan.json").write_text("x")

    def verified():
        bundle = shutil.make_archive(tmp_path / "again", "zip", tmp_path, study.project.name)
        with zipfile.ZipFile(bundle, "a") as archive:
            archive.writestr("__MACOSX/results/tiny/._manifest.json", "x")
        return verify(tmp_path, "again.zip", None, recompute=False)

    assert verified()
    flip(study.results / "numbers.tex", 99)
    assert not verified()
    assert "damaged: a project/results/tiny/numbers.tex" in capsys.readouterr().out


def test_the_study_is_found_from_above_and_from_within(study, manifest, tmp_path):
    for folder, target in (
        (tmp_path, None),
        (tmp_path, "a project"),
        (tmp_path, "tiny"),
        (study.results / "tables", None),
        (study.frozen, "tiny"),
    ):
        assert verify(folder, target, manifest.digest, recompute=False)


def test_a_digest_picks_its_study_among_several(study, draft, manifest, tmp_path, capsys):
    assert verify(tmp_path, None, manifest.digest, recompute=False)
    assert "a draft" not in capsys.readouterr().out
    assert not verify(tmp_path, None, "0" * 64, recompute=False)
    flip(copy_of(study, tmp_path / "edited").results / "numbers.tex", 99)
    assert not verify(tmp_path, None, manifest.digest, recompute=False)


def test_the_answer_says_what_the_cited_digest_covers(finished, manifest, capsys):
    broken = f"SHA256: {manifest.digest[:32].upper()}\n{manifest.digest[32:]}"
    for cited, said in (
        (broken, "is the results digest.\n"),
        (f"{manifest.digest[:12]}…", "is the results digest, as far as its 12 digits go.\n"),
        (manifest.freeze, "is the freeze digest.\n  It pins the protocol"),
    ):
        assert verify(finished.project, None, cited, recompute=False)
        assert said in capsys.readouterr().out


@pytest.mark.parametrize("cited", ["", "a" * 11, "a" * 65, "DIGEST", "g" * 64])
def test_a_mistyped_digest_is_not_blamed_on_the_study(finished, cited):
    with pytest.raises(ArtifactError, match="--expect takes a digest"):
        verify(finished.project, None, cited, recompute=False)


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        (None, "nothing to verify"),
        ("absent.zip", "no zip or folder"),
        ("absent", "no study 'absent'"),
        ("cut.zip", "cannot be read as a zip"),
        ("empty.zip", "holds no study"),
    ],
)
def test_finding_nothing_is_no_success(tmp_path, target, complaint):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    with pytest.raises(ArtifactError, match=complaint):
        verify(tmp_path, target, None, recompute=False)
