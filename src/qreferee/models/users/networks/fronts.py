"""The frozen front of a module, whose outputs are computed once for each row and then looked up."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from qreferee.hybrids.parts import Runner
from qreferee.models.users.networks.anatomy import Anatomy, exactly, two_batches
from qreferee.models.users.networks.shell import Shell, Snapshot
from qreferee.models.users.networks.weights import frozen_modules

_MOST_BYTES = 2**29
# A front that holds a circuit differs from arm to arm, and from one draw to the next.
_MOST_ARMS = 4
_ROWS_AT_ONCE = 64


@contextmanager
def _recording(shell: Shell, modules: Collection[nn.Module]) -> Iterator[dict[Any, list[Any]]]:
    """For each module: what each of its calls returned, and whether a circuit ran within it."""
    before, returned = Snapshot(shell.root), defaultdict(list)

    def watch(module: nn.Module, forward: Any) -> None:
        def recorded(*args: Any, **keywords: Any) -> Any:
            calls, outputs = shell.readings.calls, forward(*args, **keywords)
            kept = outputs.clone() if isinstance(outputs, Tensor) else None
            returned[module].append((kept, shell.readings.calls > calls))
            return outputs

        vars(module)["forward"] = recorded

    for module in modules:
        watch(module, module.forward)
    try:
        yield returned
    finally:
        before.restore()


class Front:
    """The largest modules whose outputs depend on nothing but the row.

    That is tested: a row must get the same outputs in another batch, under other trainable weights
    and other dropout. The module must be borrowed.
    """

    def __init__(self, shell: Shell, anatomy: Anatomy, x: Tensor) -> None:
        self._shell, root = shell, shell.root
        self._rows_of = lru_cache(_MOST_ARMS)(lambda _: OrderedDict[bytes, list[Tensor]]())
        idle = [m for m in root.modules() if anatomy.trainable.isdisjoint(m.parameters())]
        batch, order = two_batches(x)[0], torch.tensor([3, 0, 2])
        with _recording(shell, idle) as first:
            set_training(root, anatomy.trainable)
            shell.outputs(batch.clone(), exactly)
        with _recording(shell, idle) as second:
            set_training(root, anatomy.trainable)
            for parameter in anatomy.trainable:
                parameter.data = parameter.data + 0.01 * torch.randn_like(parameter)
            shell.outputs(batch[order], exactly)
        steady = [m for m in first if _follows_rows(first[m], second[m], len(batch), order)]
        self.use([m for m in steady if not any(m in o.modules() for o in steady if o is not m)])
        self._shapes = {m: [outputs.shape[1:] for outputs, _ in first[m]] for m in self.modules}
        self._quantum = {m for m in self.modules if any(ran for _, ran in first[m])}
        self.use(self.modules if self.n_parameters or self._quantum else [])

    def use(self, modules: list[nn.Module]) -> None:
        self.modules = modules
        self.n_parameters = sum(p.numel() for module in modules for p in module.parameters())
        # In a row of such modules, nothing reads any outputs but the last one's.
        chains = (each for each in self._shell.root.modules() if type(each) is nn.Sequential)
        pairs = (pair for chain in chains for pair in pairwise(chain))
        self._unread = {first for first, second in pairs if {first, second} <= set(modules)}

    def tables(self, x: Tensor, run: Runner, arm: Hashable) -> list[Tensor] | None:
        """The outputs of each call for these rows. None if there is no front, or it is too large.

        `arm` tells apart the fits in which a quantum part of the front differs.
        """
        if not self.modules:
            return None
        known = self._rows_of(arm if self._quantum.intersection(self.modules) else None)
        keys = [blake2b(row.tobytes(), digest_size=16).digest() for row in x.numpy()]
        missing = torch.tensor([at for at, key in enumerate(keys) if key not in known])
        read = [module for module in self.modules if module not in self._unread]
        for chunk in missing.long().split(_ROWS_AT_ONCE) if len(missing) else ():
            # A lone row is doubled, since many modules squeeze its axis away.
            batch = x[chunk.repeat(2) if len(chunk) == 1 else chunk]
            with _recording(self._shell, read) as returned, torch.no_grad():
                self._shell.root.eval()
                self._shell.outputs(batch, run)
            calls = [outputs.reshape(len(batch), -1) for m in read for outputs, _ in returned[m]]
            self._row_bytes = sum(outputs[0].nbytes for outputs in calls) + 500
            if self._row_bytes * len(x) > _MOST_BYTES:
                return None
            for place, at in enumerate(chunk.tolist()):
                known[keys[at]] = [outputs[place] for outputs in calls]
        for key in keys:
            known.move_to_end(key)
        tables = [torch.stack(call) for call in zip(*(known[key] for key in keys), strict=True)]
        while self._row_bytes * len(known) > _MOST_BYTES:
            known.popitem(last=False)
        return tables

    @contextmanager
    def giving(self, tables: list[Tensor] | None, rows: Tensor) -> Iterator[None]:
        """For one pass, the front's modules return these rows of the tables."""
        remaining, held = iter(tables or ()), {}
        for module in self.modules if tables else ():
            shapes = () if module in self._unread else self._shapes[module]
            outputs = iter([next(remaining)[rows].reshape(-1, *shape) for shape in shapes])
            held[module] = vars(module).get("forward")
            vars(module)["forward"] = lambda *_, _outputs=outputs, **__: next(_outputs, None)
        try:
            yield
        finally:
            for module, forward in held.items():
                del vars(module)["forward"]
                vars(module).update({"forward": forward} if forward else {})


def set_training(root: nn.Module, trainable: Collection[Tensor]) -> None:
    """Frozen modules stay in evaluation mode, so that their batch norms keep their statistics."""
    root.train()
    for module in frozen_modules(root, trainable):
        module.training = False


def _follows_rows(first: list[Any], second: list[Any], rows: int, order: Tensor) -> bool:
    """Whether the second pass, on some of the rows in another order, gave each the same."""
    if len(first) != len(second):
        return False
    for (whole, _), (some, _) in zip(first, second, strict=True):
        if whole is None or whole.requires_grad or not whole.dim() or len(whole) % rows:
            return False
        expected = whole.reshape(rows, -1)[order]
        if some.numel() != expected.numel() or some.shape[1:] != whole.shape[1:]:
            return False
        if not torch.allclose(some.reshape(expected.shape), expected, rtol=1e-4, atol=1e-5):
            return False
    return True
