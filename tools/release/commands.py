"""Write docs/commands.md from the commands' own help. Run: python -m tools.release.commands"""

import inspect
import re
from pathlib import Path

import typer

from twicelook.cli import app

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

This page lists every command with its arguments and flags. `twicelook --version` prints the version.
[The reference](reference.md#commands) has the exit codes, and links the page that explains each job.

<!-- Written by `python -m tools.release.commands`. To change it, change the commands' help. -->
"""


def commands(group, above=()):
    for name, command in group.commands.items():
        words = (*above, name)
        yield from commands(command, words) if hasattr(command, "commands") else [(" ".join(words), command)]


def row(parameter):
    if parameter.param_type_name == "argument":
        name = parameter.name.upper() + "..." * (parameter.nargs == -1)
        name = parameter.metavar or (name if parameter.required else f"[{name}]")
    else:
        unnamed = "N" if isinstance(parameter.default, int) else parameter.name.upper()
        value = "" if parameter.is_flag else parameter.metavar or unnamed
        name = f"{', '.join(parameter.opts + parameter.secondary_opts)} {value}".strip()
    meaning = [parameter.help]
    if parameter.required and parameter.param_type_name == "option":
        meaning.append("It is required.")
    elif parameter.default not in (None, "") and parameter.default is not False:
        meaning.append(f"Default: `{parameter.default}`.")
    if parameter.envvar:
        meaning.append(f"`{parameter.envvar}` also sets it.")
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{name}`", " ".join(meaning))) + " |"


def entry(name, command):
    text = inspect.cleandoc(f"{command.help}\n\n{command.epilog or ''}").strip()
    text = re.sub(r"^(?:Examples?: *)?(twicelook .*)$", r"```\n\1\n```", text, flags=re.MULTILINE)
    table = ["| argument or flag | meaning |", "|---|---|", *map(row, command.params)] * bool(command.params)
    return "\n\n".join(filter(None, [f"## `twicelook {name}`", text, "\n".join(table)])) + "\n"


def page():
    listed = sorted(commands(typer.main.get_command(app)), key=lambda each: each[0])
    return "\n".join([INTRODUCTION, *(entry(*each) for each in listed)])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
