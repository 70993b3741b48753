"""Weights in their owner's shape, such as a dict of tensors, and as one flat vector."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from qreferee.circuits.symbols import plain
from qreferee.errors import ModelError

FLOAT = np.dtype(np.float64)


def is_tensor(value: Any) -> bool:
    """Whether this is a Torch tensor, without importing Torch."""
    return hasattr(value, "detach")


def _is_branch(value: Any) -> bool:
    """A list of numbers, however nested, is one array. A list that holds arrays is several."""
    if isinstance(value, list | tuple):
        ragged = len({len(item) if isinstance(item, list | tuple) else -1 for item in value}) > 1
        return ragged or any(_is_branch(item) or getattr(item, "ndim", 0) for item in value)
    return isinstance(value, Mapping)


def leaves(tree: Any) -> Iterator[Any]:
    if not _is_branch(tree):
        yield tree
        return
    for branch in tree.values() if isinstance(tree, Mapping) else tree:
        yield from leaves(branch)


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    if not _is_branch(tree):
        return function(tree)
    if isinstance(tree, Mapping):
        return {key: _mapped(function, branch) for key, branch in tree.items()}
    branches = [_mapped(function, branch) for branch in tree]
    return tuple(branches) if isinstance(tree, tuple) else branches


def could_be_weights(value: Any) -> bool:
    """Whether a value holds arrays of floats and nothing else."""
    if isinstance(value, float):
        return False
    found = [plain(leaf) for leaf in leaves(value)]
    return bool(found) and all(leaf.dtype.kind == "f" for leaf in found)


def drawn(shapes: Mapping[str, Any], seed: int) -> dict[str, np.ndarray]:
    """Angles from 0 to 2π. As for a TorchLayer, the shape 1 is a scalar."""
    rng = np.random.default_rng(seed)
    return {
        name: np.asarray(rng.uniform(0, 2 * np.pi, () if shape == 1 else shape))
        for name, shape in shapes.items()
    }


class WeightLayout:
    """Where each of a circuit's weights sits in the flat vector. `flat` holds their values."""

    def __init__(self, weights: Any) -> None:
        self._template = weights
        self.flat = _concatenated([_numbers(leaf) for leaf in leaves(weights)])
        self.flat.flags.writeable = False
        self.has_tensors = any(map(is_tensor, leaves(weights)))
        shapes = [tuple(np.shape(leaf)) for leaf in leaves(weights)]
        self._array_shapes = [self.flat.shape, *(shapes if len(shapes) == 1 else ())]

    def flatten(self, weights: Any) -> np.ndarray:
        """The flat vector of weights that come in the template's shape, or are flat already."""
        if weights is None:
            return self.flat.copy()
        if type(weights) is np.ndarray or not _is_branch(weights):
            array = _numbers(weights)
            if array.shape in self._array_shapes:
                return array.ravel()
        return _concatenated(list(_matched(self._template, weights, "weights")))

    def split(self, flat: np.ndarray, convert: Callable[[np.ndarray], Any]) -> Any:
        """The template's shape, with `convert` of a piece of `flat` at each leaf."""
        return _filled(self._template, flat, lambda piece, _: convert(piece))

    def shaped(self, flat: np.ndarray, like: Any = None) -> Any:
        """A flat vector in the shape and types of `like`, which is by default the template."""
        like = self._template if like is None else like
        if type(like) is np.ndarray:
            return flat.reshape(like.shape)
        if _is_branch(like):
            return _filled(_reordered(like, self._template), flat, _as_type_of)
        return _as_type_of(flat.reshape(np.shape(like)), like)


def _numbers(leaf: Any) -> np.ndarray:
    if type(leaf) is np.ndarray and leaf.dtype is FLOAT:
        return leaf
    try:
        return plain(leaf).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise ModelError(f"Weights must be real numbers, but they hold {leaf!r:.60}.") from None


def _concatenated(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(array.ravel() for array in arrays)])


def _matched(template: Any, given: Any, path: str) -> Iterator[np.ndarray]:
    if isinstance(template, Mapping):
        if not isinstance(given, Mapping) or set(given) != set(template):
            raise ModelError(f"{path} must be a dict with the keys {list(template)}.")
        for key, branch in template.items():
            yield from _matched(branch, given[key], f"{path}[{key!r}]")
    elif _is_branch(template):
        if not hasattr(given, "__len__") or len(given) != len(template):
            raise ModelError(f"{path} must be a list of {len(template)} arrays.")
        for place, branch in enumerate(template):
            yield from _matched(branch, given[place], f"{path}[{place}]")
    else:
        array, shape = _numbers(given), tuple(np.shape(template))
        if array.shape != shape:
            raise ModelError(f"{path} must have the shape {shape}, but has {array.shape}.")
        yield array


def _reordered(tree: Any, template: Any) -> Any:
    """The tree with its dicts in the template's order, which is that of the flat vector."""
    if isinstance(template, Mapping):
        return {key: _reordered(tree[key], branch) for key, branch in template.items()}
    if _is_branch(template) and _is_branch(tree):
        return type(tree)(_reordered(*pair) for pair in zip(tree, template, strict=True))
    return tree


def _filled(tree: Any, flat: np.ndarray, convert: Callable[[np.ndarray, Any], Any]) -> Any:
    start = 0

    def fill(leaf: Any) -> Any:
        nonlocal start
        shape = tuple(np.shape(leaf))
        first, start = start, start + int(np.prod(shape))
        return convert(flat[first:start].reshape(shape), leaf)

    return _mapped(fill, tree)


def _as_type_of(piece: np.ndarray, leaf: Any) -> Any:
    return leaf.new_tensor(piece) if is_tensor(leaf) else piece
