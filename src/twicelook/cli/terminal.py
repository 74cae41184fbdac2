"""Where commands print: results on stdout, progress and warnings on stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from pydantic import BaseModel

# Markup and emoji are off because file names and SKUs are printed as they are.
results = Console(markup=False, emoji=False, highlight=False)
notices = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROLS = {code: "?" for code in [*range(32), *range(127, 160), *range(0xD800, 0xE000)] if code != 10}


def plain(text: str) -> str:
    """Users' text with nothing left in it that a terminal would obey."""
    return text.translate(_CONTROLS)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def say(text: str = "") -> None:
    results.print(plain(text), soft_wrap=True)


def warn(*lines: str) -> None:
    for line in lines:
        notices.print(plain(line), soft_wrap=True)


def show_json(record: "BaseModel") -> None:
    print(record.model_dump_json(indent=1, ensure_ascii=True))


def table_of(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, title=title and plain(title), title_justify="left", pad_edge=False)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = table_of(header, rows, title)
    # A pipe has no width, and folding there would break a name that someone searches for.
    (results if results.is_terminal else Console(markup=False, emoji=False, width=200)).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the items done and the items in all. Silent in a pipe."""
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=notices, transient=True, disable=not notices.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
