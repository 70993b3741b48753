import os
from pathlib import Path

import pytest

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def mirror():
    """The folder of real data sets that `QREFEREE_DATA` names."""
    folder = os.environ.get("QREFEREE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data sets: set QREFEREE_DATA to their folder")
    return Path(folder)
