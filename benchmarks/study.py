"""The quickstart without its challengers and folds, from start to report, against a plain script.

python benchmarks/study.py [--all]. The script's seeds cost alike, so by default it runs one of the
five and its time is multiplied by five. `--all` runs them all.
"""

import sys
import tempfile
from pathlib import Path

from commands import (
    QREFEREE,
    ROOT,
    SNAKEMAKE,
    best_cost,
    built_in,
    cost_of,
    from_scratch,
    write_protocol,
)
from timing import print_table

WAYS = {
    "`qreferee run`, two cores": [*QREFEREE, "run", "quickstart", "--cores", 2],
    "`qreferee run`, one core": [*QREFEREE, "run", "quickstart", "--cores", 1],
    "`snakemake -c2`": [*SNAKEMAKE, "-c2"],
}


def plain_seconds(seeds, run):
    script = [sys.executable, ROOT / "benchmarks/plain_study.py"]
    imports, cost = best_cost(script, ROOT, repeats=1), cost_of([*script, *run], ROOT)
    return imports.wall + (cost.wall - imports.wall) * len(seeds) / len(run), cost.peak_mb


def main():
    protocol = built_in("quickstart")
    protocol["arms"] = {
        n: arm for n, arm in protocol["arms"].items() if arm["role"] != "challenger"
    }
    # The plain script makes one split for each seed, and fits on its training rows.
    del protocol["folds"], protocol["parity"]["refit"], protocol["claims"]["in_practice"]
    seeds = protocol["seeds"]
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        write_protocol(project, "quickstart", protocol)
        from_scratch(next(iter(WAYS.values())), project)  # compiles the kernels
        costs = {way: from_scratch(command, project) for way, command in WAYS.items()}
    plain, peak = plain_seconds(seeds, seeds if "--all" in sys.argv else seeds[:1])
    rows = [[way, c.wall, f"{plain / c.wall:.1f}×", round(c.peak_mb)] for way, c in costs.items()]
    rows.append(["the plain script", plain, "", round(peak)])
    print_table(["", "seconds", "against the script", "peak MB"], rows)
    print(f"\n`qreferee --help`: {best_cost([*QREFEREE, '--help'], ROOT).wall:.2f} s")


if __name__ == "__main__":
    main()
