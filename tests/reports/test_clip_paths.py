import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import twicelook
from twicelook.media.clip_writer import write_clip
from twicelook.workspace.intake.importer import Importer
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Provenance


@pytest.mark.parametrize("history", ["as written", "moved", "moved alone", "with full paths and no state"])
def test_reports_hold_no_private_path_and_their_clips_are_still_imported(tmp_path, monkeypatch, history):
    (films := tmp_path / "annika" / "films").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home := films.parent))
    write_clip(films / "a.mp4", ((time / 10, np.full((64, 64, 3), 128, np.uint8)) for time in range(9)))
    (films / "bad.mp4").write_text("words")
    (films / "till.csv").write_text("time,sku\n0.5,Mint\n1,TOTAL\n")
    (films / "outcomes.csv").write_text(f"clip,outcome\n{films}/gone.mp4,fault\na.mp4,honest\n")
    tables = {"scans": films / "till.csv", "outcomes": films / "outcomes.csv"}
    result = twicelook.video(films, method="foreground", out=home / "out", jobs=1, **tables)
    assert result.clips[0].file == str(films / "a.mp4")
    for name in ("footage.json", "footage.html", "findings.csv"):
        text = (home / "out" / name).read_text()
        assert "a.mp4" in text and "annika" not in text and tmp_path.name not in text
    assert b"annika" not in b"".join(map(Path.read_bytes, filter(Path.is_file, (home / "out").rglob("*"))))
    if history == "moved":
        home = home.rename(tmp_path / "archive")
    elif history == "moved alone":
        home = shutil.copytree(home / "out", tmp_path / "elsewhere/out").parent
    elif history != "as written":
        (home / "out/.twicelook/clips.json").unlink()
        (home / "out/footage.json").write_text(json.dumps(result.model_dump(mode="json")))
    workspace = Workspace.open(tmp_path / "workspace")
    run = Importer(workspace, "annika", Provenance()).bring(home / "out")
    with workspace.reading() as db:
        assert next(all_items(db, run)).content.pictures["original"] == result.clips[0].sha256
