"""Splitting CPU time among named accounts, with no change to the code that is timed."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any


class Stopwatch:
    """Time goes to the innermost timed call that is running, so the accounts add up to the whole."""

    def __init__(self, otherwise: str, clock: Callable[[], float] = time.process_time) -> None:
        self._clock, self._open = clock, [otherwise]
        self._since, self._seconds = clock(), defaultdict[str, float](float)

    def timed(self, function: Callable[..., Any], account: str | Callable[..., str]) -> Callable[..., Any]:
        """``account`` is a name, or gives one from the call's arguments."""

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            self._charge()
            self._open.append(account if isinstance(account, str) else account(*arguments, **keywords))
            try:
                return function(*arguments, **keywords)
            finally:
                self._charge()
                self._open.pop()

        return call

    def lap(self) -> dict[str, float]:
        """The seconds of each account since the last lap."""
        self._charge()
        seconds = dict(self._seconds)
        self._seconds.clear()
        return seconds

    def _charge(self) -> None:
        now = self._clock()
        self._seconds[self._open[-1]] += now - self._since
        self._since = now
