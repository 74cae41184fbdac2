"""Errors that a user can act on, and the messages of errors and warnings, which each interface words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from string import Formatter
from typing import Any, Self


class Advice:
    """A sentence that points to options. Each field of the template that has no value is an option.

    >>> str(Advice("Give {date_order} {order}.", order="dmy"))
    'Give --date-order dmy.'
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values
        fields = (field for _, field, _, _ in Formatter().parse(template))
        self.options = [field for field in fields if field and field not in values]

    def worded(self, names: Iterable[str]) -> str:
        """With an interface's name for each of ``options``."""
        return self.template.format(**dict(zip(self.options, names, strict=True)), **self.values)

    def __str__(self) -> str:
        return self.worded(f"--{option.replace('_', '-')}" for option in self.options)


class Message(str):
    """Sentences as the command line words them. Another interface words ``sentences`` in its own way."""

    sentences: tuple[str | Advice, ...]

    def __new__(cls, *parts: str | Advice) -> Self:
        sentences = [each for part in parts for each in getattr(part, "sentences", [part]) if each]
        message = super().__new__(cls, " ".join(map(str, sentences)))
        message.sentences = tuple(sentences)
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.sentences


class TwicelookError(Exception):
    """A job could not run. Its arguments are sentences: the cause, and then any ``Advice``."""

    exit_code = 2

    @property
    def message(self) -> str:
        return Message(*self.args)

    def __str__(self) -> str:
        return str.__str__(self.message)


class InputError(TwicelookError):
    """A file or option cannot be used as given."""


class ImageError(InputError):
    """A file is not a picture that can be read. ``code`` is the stable name of the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    @property
    def message(self) -> str:
        return str(self.args[1])


class OutputError(TwicelookError):
    """A result cannot be written where it was asked for."""


class ModelsUnavailableError(TwicelookError):
    """The pretrained networks are neither on disk nor within reach."""


class NotFoundError(InputError):
    """What was asked for is not in the workspace."""


class ConflictError(InputError):
    """The thing is not in a state that allows it, or someone else has changed it."""


class TooLargeError(InputError):
    """An upload is past a stated limit."""


def require_positive(**options: float | None) -> None:
    for name, number in options.items():
        if number is not None and not number > 0:
            raise InputError(f"--{name.replace('_', '-')} must be above 0.")


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few of a list, for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(repr, names[:shown])) + rest


@contextmanager
def os_errors_as(kind: Callable[[str], TwicelookError], what: str) -> Iterator[None]:
    """Raise an ``OSError`` in the block as ``kind``, worded as "Cannot read a.csv: Permission denied."."""
    try:
        yield
    except OSError as error:
        raise kind(f"{what}: {error.strerror}.") from error


def needs_extra(what: str, extra: str) -> str:
    return f'{what} needs the extra: pip install ".[{extra}]" in the Twicelook folder.'
