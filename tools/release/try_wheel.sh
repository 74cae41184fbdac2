#!/usr/bin/env bash
# Install the wheel as a user would, away from the checkout and without extras, and run every job from it.
#
#   tools/release/try_wheel.sh            the newest dependencies, on the newest Python that is found
#   tools/release/try_wheel.sh --floors   the oldest dependencies that pyproject.toml allows, on the oldest Python
#   tools/release/try_wheel.sh SOURCE     pip's SOURCE in the place of the wheel, such as git+file:///path/to/checkout
#
# WHEEL_PYTHON names another interpreter.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

# Prints the version and path of each supported Python on the PATH or under pyenv, oldest first.
pythons() {
  local pyenv=${PYENV_ROOT:-$HOME/.pyenv}
  local describe='import sys, sysconfig, ensurepip
if sys.version_info >= (3, 11) and sys.version_info.releaselevel == "final":
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        print("%d.%d.%d" % sys.version_info[:3], sys.executable)'
  { compgen -c python3 | grep -E '^python3(\.[0-9]+)?$' | sort -u; compgen -G "$pyenv/versions/3*/bin/python3" || true; } |
    while read -r python; do "$python" -c "$describe" 2>/dev/null || true; done | sort -V
}

if [ "${1:-}" = --floors ]; then floors=true end=1; shift; else floors=false end='$'; fi
python=${WHEEL_PYTHON:-$(pythons | sed -n "${end}s/^[^ ]* //p")}
"${python:?Python 3.11 or later was not found.}" -m venv venv
venv/bin/python --version

if [ $# -eq 0 ]; then
  venv/bin/pip wheel --quiet --no-deps "$checkout"
  set -- twicelook-*.whl
fi
if $floors; then # pip cannot choose the oldest versions, and it keeps those that it finds installed
  venv/bin/pip install --quiet uv
  venv/bin/uv pip install --quiet --python venv --resolution lowest-direct --requirements "$checkout/pyproject.toml"
fi
venv/bin/pip install --quiet --no-compile "$1"

venv/bin/python - "$checkout" <<'PYTHON'
import importlib, pkgutil, subprocess, sys
from pathlib import Path
import twicelook

for module in pkgutil.walk_packages(twicelook.__path__, "twicelook."):
    if module.name != "twicelook.workspace.store.migrations.env":  # a script that only Alembic can run
        importlib.import_module(module.name)
tracked = subprocess.check_output(["git", "ls-files"], cwd=Path(sys.argv[1], "src/twicelook"), text=True)
assert all(Path(twicelook.__path__[0], name).is_file() for name in tracked.splitlines())
PYTHON

# These tests run the README's commands, and the workspace, on drawn samples and on real files.
# PyAV's releases differ much, so its oldest also gets the tests of cameras, clips and colours.
tests=("$checkout/tests/demo")
if $floors; then tests+=("$checkout"/tests/media/test_{cameras,clips,frame_colour}.py); fi
venv/bin/pip install --quiet --no-compile pytest cryptography
venv/bin/pytest -q -p no:cacheprovider "${tests[@]}"
