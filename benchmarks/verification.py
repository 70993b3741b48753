"""`qreferee verify` against `sha256sum` on a 1 GB store, and the quick commands."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from commands import QREFEREE, SNAKEMAKE, best_cost, built_in, cost_of, write_protocol
from timing import print_table

from qreferee.store.artifacts import read_provenance, write_artifact
from qreferee.store.columns import to_vectors
from qreferee.store.digests import digest_file, digest_json
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import Entry, read_manifest

STORE_BYTES = 10**9


def result_files(study):
    return [path for path in study.results.rglob("*") if path.is_file()]


def enlarge(study):
    """Add sound feature matrices, shaped like the quickstart's, until the store has its size."""
    manifest, generator = read_manifest(study), np.random.default_rng(0)
    files = dict(manifest.files)
    while sum(path.stat().st_size for path in result_files(study)) < STORE_BYTES:
        recipe = {"inputs": [], "number": len(files)}
        reference = f"features/{digest_json(recipe)}"
        cells = (
            pa.table({"features": to_vectors(generator.random((1339, 108)))}) for _ in range(40)
        )
        write_artifact(path := study.artifact(reference), cells, {"recipe": recipe, "inputs": {}})
        content = read_provenance(path)["content"]
        files[artifact_path(reference)] = Entry(digest_file(path), content, required=False)
    study.manifest.write_bytes(replace(manifest, files=files).to_bytes())


def main(project):
    study = Study(project, "quickstart")
    write_protocol(project, study.name, built_in(study.name))
    cost_of([*QREFEREE, "run", study.name], project)
    rows = [
        [
            f"`qreferee {command} quickstart`{note}",
            *best_cost([*QREFEREE, command, study.name], project),
        ]
        for command, note in (("verify", ""), ("tables", ""), ("run", ", nothing to do"))
    ]
    rows += [
        [f"`snakemake {target}`", *best_cost([*SNAKEMAKE, "-c2", target], project)]
        for target in ("verify", "tables", "quickstart")
    ]
    with tempfile.TemporaryDirectory() as folder:
        large = Study(Path(folder), study.name)
        shutil.copytree(study.results, large.results)
        # As a draft, since a freeze would not admit artifacts that it never planned.
        large.manifest.write_bytes(replace(read_manifest(large), freeze=None).to_bytes())
        enlarge(large)
        ours = best_cost([*QREFEREE, "verify"], folder)
        theirs = best_cost(["sha256sum", *result_files(large)], folder)
    rows += [["`qreferee verify`, 1 GB", *ours], ["`sha256sum`, the same files", *theirs]]
    rows += [["ratio, start-up included", *np.divide(ours, theirs).tolist()]]
    print_table(["Command", "seconds", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
