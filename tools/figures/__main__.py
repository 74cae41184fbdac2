"""Measure docs/figures.md again. All of it takes about 90 minutes on two cores that have no other work.

Run: python -m tools.figures DATA PEER OUT [BLOCK...]

DATA is the folder of test data, PEER the archive from `npm pack @imgly/background-removal-node`, and OUT a
folder for what the commands make. Each block of the page names its command, and gets what that prints.
It needs the [dev] extra, and: pip install ultrafast-pycocotools hotcoco
The block `lane` needs OUT/yolo26n.onnx, which tools/figures/lane/speed.py says how to make.
"""

import os
import re
import shlex
import subprocess
import sys
from datetime import date
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/figures.md"
BLOCK = re.compile(r"<!-- (?P<name>[\w-]+): (?P<command>.+?) -->\n(?P<body>.*?)<!-- end -->", re.DOTALL)


def machine():
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else os.uname().machine}"


def as_markdown(output):
    """Rows of a table stay as they are, and every other line is an item of a list."""
    if "─" in output:  # a command's own table
        return (
            "```text\n" + "\n".join(line.rstrip() for line in output.splitlines() if line.strip()) + "\n```"
        )
    parts = []
    for kind, lines in groupby(output.splitlines(), lambda line: line.strip() and line.startswith("|")):
        if kind is True:
            header, *rows = lines
            parts.append("\n".join([header, "|" + "---|" * (header.count("|") - 1), *rows]))
        elif kind is False:
            parts.append("\n".join(re.sub(r"^ *", lambda gap: f"{gap[0][:2]}- ", line) for line in lines))
    return "\n\n".join(parts)


def measure(name, command, places):
    program, *words = (
        re.sub(r"^(DATA|PEER|OUT)\b", lambda m: places[m[1]], word) for word in shlex.split(command)
    )
    run = [Path(sys.executable).with_name(program), *words]
    output = subprocess.run(run, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    block = (
        f"<!-- {name}: {command} -->\n`{command}`, on {date.today()} with "
        f"{machine()}:\n\n{as_markdown(output)}\n\n<!-- end -->"
    )
    PAGE.write_text(BLOCK.sub(lambda old: block if old["name"] == name else old[0], PAGE.read_text()))


def main(data, peer, out, *wanted):
    places = {key: str(Path(path).resolve()) for key, path in (("DATA", data), ("PEER", peer), ("OUT", out))}
    commands = {block["name"]: block["command"] for block in BLOCK.finditer(PAGE.read_text())}
    if unknown := set(wanted) - set(commands):
        raise SystemExit(f"There is no block {', '.join(unknown)}. The blocks are {', '.join(commands)}.")
    Path(out).mkdir(parents=True, exist_ok=True)
    for name in wanted or commands:
        print(name, flush=True)
        measure(name, commands[name], places)


if __name__ == "__main__":
    main(*sys.argv[1:])
