"""OpenCV 5.0 against the installed build, with all other libraries the same.

Run: python tools/runtime_figures.py DATA OUT
"""

import shlex
import subprocess
import sys
from pathlib import Path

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
subprocess.run([*command, *pictures, "--most", "4", "--repeats", "4", "--out", out], check=True)
