"""Angles as a protocol spells them: formulas such as "2*arcsin(x0)", in the inputs x0, x1, ...

A formula may use +, -, *, /, NumPy's elementwise functions, and the subformulas s0, s1, ...
"""

import ast
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from qreferee.errors import ModelError

Formula = Callable[[dict[str, np.ndarray]], np.ndarray | float]
_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}


@lru_cache(maxsize=8192)
def parsed(text: str) -> Formula:
    """The formula as a function of the values of its names. Raises `ValueError` if it is none."""
    try:
        return _compiled(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError):
        raise ValueError(f"'{text}' is not a formula") from None


def _compiled(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(int() | float() as number):
            return lambda names: number
        case ast.Name(name) if re.fullmatch(r"[xs]\d+", name):
            return lambda names: names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return _applied(np.negative, [operand])
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _applied(_OPERATORS[type(operator)], [left, right])
        case ast.Call(ast.Name("where"), [_, _, _] as arguments, []):
            return _applied(np.where, arguments)
        case ast.Call(ast.Name(name), arguments, []):
            function = vars(np).get(name)
            if isinstance(function, np.ufunc) and function.nin == len(arguments):
                return _applied(function, arguments)
    raise ValueError(
        f"'{ast.unparse(node)}' cannot be part of a formula, which is made of numbers, x0, x1, "
        "..., s0, s1, ..., + - * / and NumPy's elementwise functions"
    )


def _applied(function: Callable[..., np.ndarray], arguments: Sequence[ast.expr]) -> Formula:
    operands = [_compiled(argument) for argument in arguments]
    return lambda names: np.asarray(function(*(operand(names) for operand in operands)), float)


def evaluated(formulas: Sequence[str], subformulas: Sequence[str], z: np.ndarray) -> np.ndarray:
    """Each formula's value on each row, (formulas, rows). Outside its domain it is 0."""
    names = {f"x{index}": column for index, column in enumerate(z.T)}
    values = np.empty((len(formulas), len(z)))
    try:
        with np.errstate(all="ignore"):
            for index, text in enumerate(subformulas):
                names[f"s{index}"] = np.asarray(parsed(text)(names))
            for row, text in zip(values, formulas, strict=True):
                row[:] = parsed(text)(names)
    except KeyError as missing:
        raise ModelError(
            f"its angles use {missing}, but it has only {z.shape[1]} inputs and "
            f"{len(subformulas)} subformulas. Remove 'angles' and 'candidates' if the circuit "
            "or its columns have changed."
        ) from None
    values[~np.isfinite(values)] = 0
    return values
