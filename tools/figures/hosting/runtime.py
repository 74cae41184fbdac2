"""OpenCV 5.0 against the installed build, with all other libraries the same.

Run: python -m tools.figures.hosting.runtime DATA OUT
"""

import shlex
import subprocess
import sys
from pathlib import Path

from twicelook.bench.runtime.record import RuntimeBench

data, out = (Path(each).resolve() for each in sys.argv[1:3])
older = "--target", out / "opencv-5.0", "opencv-python-headless==5.0.0.93"
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *older], check=True)
python = out / "python-5.0"
python.write_text(
    f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(older[1]))} exec {shlex.quote(sys.executable)} "$@"\n'
)
python.chmod(0o755)
pictures = "--photos", data / "photos/phone", "--baskets", data / "checkout/cardboard/images"
command = (
    Path(sys.executable).with_name("twicelook"),
    "bench",
    "runtime",
    f"older={python}",
    f"installed={sys.executable}",
)
subprocess.run(
    [*command, *pictures, "--most", "4", "--repeats", "4", "--out", out], stdout=sys.stderr, check=True
)
bench = RuntimeBench.model_validate_json((out / "runtime.json").read_bytes())
photos = bench.jobs[0]
(opencv,) = (part for part in photos.parts if part.name == "OpenCV")
print(
    f"Speed-up of the photo agent: {photos.whole.speedups['installed']}, with the same decisions. "
    f"OpenCV takes {photos.share(opencv, 'installed'):.0%} of its time."
)
