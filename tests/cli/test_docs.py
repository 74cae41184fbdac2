import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from twicelook.api.footage.shop_file import LANE_KEYS
from twicelook.cli import app
from twicelook.lane.outputs.kinds import RECEIVERS
from twicelook.photos.records import Code

ROOT = Path(__file__).parents[2]
DOCS = "".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
SOURCE = "".join(path.read_text() for path in (ROOT / "src/twicelook").rglob("*.py"))


def commands(group, above="twicelook"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{above} {name}")
        else:
            yield f"{above} {name}", command


COMMANDS = dict(commands(typer.main.get_command(app)))


def entries(page, heading):
    """The names that have a row of their own, with a meaning, right under that heading."""
    _, below = re.split(rf"^#+ {re.escape(heading)}$", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    section = re.split(r"^#+ ", below, flags=re.MULTILINE)[0]
    return set(re.findall(r"^\| `([\w-]+)[^`]*` \| \S.* \|$", section, re.MULTILINE))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_heading_and_an_example_and_each_of_its_flags_a_row(name):
    command = COMMANDS[name]
    assert name in f"{command.help} {command.epilog}"
    assert [each.name for each in command.params if not each.help] == []
    flags = {each.opts[0] for each in command.params if each.param_type_name == "option"}
    assert {each for each in entries("commands.md", f"`{name}`") if each.startswith("-")} == flags


def test_the_list_of_commands_says_what_their_help_does():
    written = runpy.run_path(ROOT / "tools/release/commands.py")
    assert written["PAGE"].read_text("utf-8") == written["page"](), "Run: python -m tools.release.commands"


def test_every_variable_has_a_row():
    listed = {each for each in entries("reference.md", "Settings") if each.isupper()}
    assert listed == set(re.findall(r"TWICELOOK_[A-Z_]+", SOURCE))


def test_every_key_of_a_shops_file_has_a_row():
    assert entries("shop.md", "Lanes") == set(LANE_KEYS)
    shared = entries("shop.md", "Receivers")
    for kind, receiver in RECEIVERS.items():
        heading = {"webhook": "Webhooks", "mqtt": "MQTT"}.get(kind, kind.title())
        assert shared | entries("shop.md", heading) == set(receiver.model_fields)


def test_every_reason_code_is_in_the_docs():
    codes = set(
        re.findall(r'(?:Reason\.of|ImageError|Failure|ReviewReason)\(\s*(?:code=)?"(\w+)"', SOURCE)
    ) | set(Code)
    assert len(codes) > 25 and [code for code in codes if f"`{code}`" not in DOCS] == []


def test_help_loads_no_heavy_library():
    script = (
        "import sys, twicelook.cli; print({'numpy', 'cv2', 'PIL', 'scipy', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_every_source_file_that_the_manual_names_exists():
    paths = re.findall(r"(?<![\w/.-])((?:tools|tests|deploy|docs)/[\w/.-]*[\w/])", DOCS)
    modules = [each.replace(".", "/") for each in re.findall(r"python -m (tools[\w.]*\w)", DOCS)]
    assert len(paths) > 20 and [each for each in paths if not (ROOT / each).exists()] == []
    assert modules and [each for each in modules if not {*ROOT.glob(each), *ROOT.glob(f"{each}.py")}] == []


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "deploy/README.md":
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_every_path_in_the_architecture_exists():
    paths = re.findall(r"`([a-z_]+/[a-z_/.]*)`", (ROOT / "docs/architecture.md").read_text())
    homes = ROOT, ROOT / "src/twicelook"
    assert (
        len(paths) > 40
        and [each for each in paths if not any((home / each).exists() for home in homes)] == []
    )
