"""Made-up tables, as a user might bring them, and `init` without a process of its own."""

import re

import numpy as np
import pandas as pd

from qreferee.commands.init import init
from qreferee.store.layout import Study


def made_up_table(rows=240):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "c"])
    table["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = table["a"] * table["b"] + (table["colour"] == "red") + rng.normal(0, 0.3, rows)
    table.loc[::9, "c"] = np.nan
    return table.assign(id=[f"row{n}" for n in range(rows)], y=np.where(signal > 0.3, "yes", "no"))


def shrink(study):
    """Two seeds, two folds, a few trials and few trees keep a generated protocol quick."""
    text = study.protocol.read_text(encoding="utf-8").replace("[11, 23, 37, 47, 59]", "[11, 23]")
    text = re.sub(r"(?m)^folds: \d+", "folds: 2", re.sub(r"trials: \d+", "trials: 2", text))
    text = re.sub(r"model: (forest|boosting)", r"\g<0>, trees: 10", text)
    study.protocol.write_text(text, encoding="utf-8")
    return study


def started(project, file, target="y", forecast=False, **options):
    study = Study(project, "mine")
    init(study, project / file, target, forecast, **options)
    return shrink(study)
