"""The preprocessing that all arms share, fitted on training rows alone."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from qreferee.errors import DataError
from qreferee.evaluation.splits import LEAST_ROWS

_MAX_CATEGORIES = 20


def _encoded(inputs: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """Numbers are imputed and standardised, with a flag where missing; text is one-hot."""
    numbers = list(inputs.select_dtypes(["number", "bool"]).columns)
    text = [name for name in inputs.columns if name not in numbers]
    inputs = inputs.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=_MAX_CATEGORIES, sparse_output=False
    )
    encoder = make_column_transformer(
        (make_pipeline(imputer, StandardScaler()), numbers),
        (MissingIndicator(error_on_new=False), numbers),
        (categories, text),
    )
    columns = encoder.fit(inputs.iloc[train]).transform(inputs).astype(float, copy=False)
    # A column that is constant in training has no scale, and would reach models in raw units.
    columns[:, np.ptp(columns[train], axis=0) == 0] = 0
    return columns


def components(
    inputs: pd.DataFrame, train: np.ndarray, rank: int | None, scaling: str
) -> np.ndarray:
    """Every row's first `rank` principal components, or its centred columns if `rank` is None."""
    columns = inputs.to_numpy(float) if scaling == "common" else _encoded(inputs, train)
    if rank is None:
        return columns - columns[train].mean(axis=0)
    if rank > min(len(train), columns.shape[1]):
        raise DataError(
            f"sweep.rank asks for {rank} components, but there are only {columns.shape[1]} input "
            f"columns and {len(train)} training rows. Lower the rank."
        )
    solver = "covariance_eigh" if len(train) >= columns.shape[1] else "full"
    return PCA(rank, svd_solver=solver).fit(columns[train]).transform(columns)


def check_parts(name: str, frame: pd.DataFrame, parts: dict[str, np.ndarray]) -> None:
    for part, rows in parts.items():
        if len(rows) < LEAST_ROWS or frame["unit"].iloc[rows].nunique() < 2:
            raise DataError(
                f"The data set '{name}' leaves only {len(rows)} {part} rows, in "
                f"{frame['unit'].iloc[rows].nunique()} groups. It needs more rows or more groups."
            )
    if frame["target"].iloc[parts["train"]].nunique() < 2:
        raise DataError(f"The target of '{name}' has a single value on the training rows.")
