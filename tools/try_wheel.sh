#!/usr/bin/env bash
# Install the package as a user would, away from the checkout and without extras, and run both jobs.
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
venv/bin/twicelook demo --no-serve --out demo >/dev/null
venv/bin/twicelook check demo/photos/on-a-table.jpg --market amazon
venv/bin/twicelook eval demo/checkout/baskets/truth.json demo/checkout/agent.json --resamples 0
