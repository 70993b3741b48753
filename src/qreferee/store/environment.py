"""The libraries and the kind of processor behind a result. Neither enters a digest."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

_LIBRARIES = (
    "arch", "jinja2", "matplotlib", "networkx", "numba", "numpy", "optuna", "pandas", "pennylane",
    "pennylane-lightning", "perceval-quandela", "pyarrow", "pydantic", "scikit-learn", "scipy",
    "statsmodels", "sympy", "lightgbm", "merlinquantum", "qiskit", "qiskit-aer",
    "qiskit-machine-learning", "torch",
)  # fmt: skip
# Other wheels bring a BLAS of their own, which is listed only while they are imported.
_IN_ANOTHER_WHEEL = re.compile(r"-packages[/\\](?!numpy\b)")


def library_versions(further: Iterable[str] = ()) -> dict[str, str]:
    """Those of qreferee's own libraries and of the `further` ones that are installed."""
    versions = {"python": platform.python_version()}
    for library in dict.fromkeys([*_LIBRARIES, *further]):
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def processor() -> str:
    """What decides the last bits of a result: the instruction sets and NumPy's BLAS kernels."""
    import numpy as np
    from threadpoolctl import threadpool_info

    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    pools = [pool for pool in threadpool_info() if not _IN_ANOTHER_WHEEL.search(pool["filepath"])]
    kernels = {pool["architecture"] for pool in pools if pool.get("architecture")}
    return " ".join([platform.system(), platform.machine(), *extensions, *sorted(kernels)])
