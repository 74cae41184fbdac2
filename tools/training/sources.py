"""The folders of ``sources.toml``, each as it was at its commit."""

import subprocess
import tomllib
from pathlib import Path

MANIFEST = Path(__file__).with_name("sources.toml")


def folder_of(name: str, clones: Path, cache: Path) -> Path:
    """``clones`` holds each repository as OWNER+NAME. One that is missing is cloned into it."""
    source = tomllib.loads(MANIFEST.read_text())[name]
    folder, clone = cache / f"{name}-{source['commit'][:12]}", clones / source["repository"].replace("/", "+")
    if not folder.exists():
        if not clone.exists():
            address = f"https://github.com/{source['repository']}"
            subprocess.run(["git", "clone", "--bare", address, clone], check=True)
        (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        command = ["git", "-C", clone, "archive", source["commit"], *source["paths"]]
        archive = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", partial], input=archive, check=True)
        partial.rename(folder)
    return folder
