"""Derive the identities that the analysis rests on, and check the code in use against each."""

import pyarrow as pa

from qreferee.errors import RunError
from qreferee.evaluation.ridge import solve_primal
from qreferee.models.kernel_ridge import solve_dual
from qreferee.statistics import symbolic
from qreferee.store.context import Context


def preflight(context: Context) -> None:
    audits = symbolic.preflight(solve_primal, solve_dual)
    if failed := [f"{audit.name}: {audit.detail}" for audit in audits if not audit.passed]:
        raise RunError("\n  ".join(["The symbolic preflight failed:", *failed]))
    context.write("preflight", pa.Table.from_pylist([audit.model_dump() for audit in audits]))
