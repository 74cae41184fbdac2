import json


def test_the_demo_runs_both_jobs_on_its_drawn_samples(twicelook, tmp_path):
    finished = twicelook("demo", "--no-serve", "--out", tmp_path)
    photos = json.loads((tmp_path / "listing/report.json").read_text())["photos"]
    told = {photo["file"].rpartition("/")[2]: (photo["verdict"], photo["reasons"][:1]) for photo in photos}
    assert {name: (verdict, *(r["code"] for r in first)) for name, (verdict, first) in told.items()} == {
        "clean.jpg": ("pass",),
        "colour-cast.jpg": ("fixed", "colour_cast"),
        "dark.jpg": ("fixed", "too_dark"),
        "motion-blur.jpg": ("reshoot", "motion_blur"),
        "on-a-table.jpg": ("fixed", "background"),
        "scene.jpg": ("review", "scene"),
    }
    assert (
        finished.returncode == 0
        and "white_balance: kept" in finished.stdout
        and "watershed" in finished.stdout
        and "Mint was seen, and the log has no scan for it." in finished.stdout
    )
