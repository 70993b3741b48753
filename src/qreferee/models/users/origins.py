"""Where a user's model comes from, and the surroundings in which its code runs."""

import inspect
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from qreferee.errors import ModelError
from qreferee.models.users.seeding import Streams

# An arm's `code` starts with this if it names an object that was handed to `referee`.
HANDED_OVER = "python:"


@contextmanager
def _threads_as_daemons() -> Iterator[None]:
    """A thread that the block leaves running then cannot keep the process from ending."""
    start, caller = threading.Thread.start, threading.current_thread()

    def start_as_daemon(self: threading.Thread) -> None:
        if threading.current_thread() is caller and self.ident is None:
            self.daemon = True
        start(self)

    threading.Thread.start = start_as_daemon  # type: ignore[method-assign]
    try:
        yield
    finally:
        threading.Thread.start = start  # type: ignore[method-assign]


class Origin(ABC):
    """The source of a user's object.

    `options` are further objects that came with it, such as its weights. `kept` holds what has been
    made of it and is costly to make again, such as the reading of a circuit. `lasting` holds
    what would come out the same under any seed, and so need never be made again.
    """

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.options = dict(options or {})
        self.kept: dict[Any, Any] = {}
        self.lasting: dict[Any, Any] = {}

    @abstractmethod
    def value(self, seed: int) -> Any:
        """The object itself."""

    @abstractmethod
    def variables(self, seed: int) -> dict[str, Any]:
        """The variables of the module that defines it."""

    def forget(self) -> None:
        """Start afresh, as a new process would."""
        self.kept.clear()

    @contextmanager
    def entered(self, streams: Streams) -> Iterator[None]:
        """Chance comes from `streams`, and any failure is a `ModelError`."""
        try:
            with self._surroundings(), streams.active(), _threads_as_daemons():
                yield
        except ModelError as error:
            # The reader of a circuit reports a failure of the user's code without its line.
            line = self._users_line(error.__cause__) if error.__cause__ else ""
            if line not in str(error):
                error.args = (f"{line}{error}",)
            raise
        except (Exception, SystemExit) as error:
            text = f"{self._users_line(error)}{type(error).__name__}: {error}"
            raise ModelError(text + self._advice(error)) from error

    def _surroundings(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _users_line(self, error: BaseException) -> str:
        return ""

    def _advice(self, error: BaseException) -> str:
        return ""


class InProgram(Origin):
    """An object of the running program, such as a notebook."""

    def __init__(self, value: Any, **options: Any) -> None:
        super().__init__({key: option for key, option in options.items() if option is not None})
        self._value, self._variables = value, _variables_asked_for(value)

    def value(self, seed: int) -> Any:
        return self._value

    def variables(self, seed: int) -> dict[str, Any]:
        return self._variables

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"kept": {}, "lasting": {}}


def _variables_asked_for(value: Any) -> dict[str, Any]:
    """Those of its module that a QNode's arguments name, which it would also get from a file."""
    function = getattr(value, "func", None)
    if not inspect.isfunction(function):
        return {}
    around = inspect.unwrap(function).__globals__
    names = [*inspect.signature(function).parameters, "weight_shapes"]
    return {name: around[name] for name in names if name in around}


@dataclass(frozen=True)
class AtOrigin:
    """A model whose methods run at its origin, so that no relative path reaches the project."""

    model: Any
    origin: Origin
    streams: Streams

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.model, name)
        if not inspect.isroutine(found):
            return found

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self.origin.entered(self.streams):
                returned = found(*arguments, **keywords)
            return self if returned is self.model else returned

        return call
