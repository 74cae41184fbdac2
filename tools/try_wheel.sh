#!/usr/bin/env bash
# Install the package as a user would, away from the checkout and without extras, and run the demo.
# With no argument it builds a wheel; or give pip a source, such as git+file:///path/to/checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python3 -m venv venv
if [ $# -eq 0 ]; then
  venv/bin/pip wheel --quiet --no-deps "$checkout"
  set -- twicelook-*.whl
fi
venv/bin/pip install --quiet --no-compile "$1"
if [ -n "${CI:-}" ]; then # the tests run the demo, so here it is enough that all is there
  venv/bin/python - "$checkout" <<'PYTHON'
import importlib, pkgutil, subprocess, sys
from pathlib import Path
import twicelook

for module in pkgutil.walk_packages(twicelook.__path__, "twicelook."):
    if not module.name.endswith("training.network"):  # which needs the torch extra
        importlib.import_module(module.name)
tracked = subprocess.check_output(["git", "ls-files"], cwd=Path(sys.argv[1], "src/twicelook"), text=True)
assert all(Path(twicelook.__path__[0], name).is_file() for name in tracked.splitlines())
PYTHON
else
  venv/bin/twicelook demo --no-serve --out demo
fi
