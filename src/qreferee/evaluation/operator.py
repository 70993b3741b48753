"""Constrained optimisation of weights over a pool of features."""

from pydantic import Field

from qreferee.strict import Strict


class OperatorLimits(Strict):
    l1: float = Field(100.0, gt=0)
