"""Real footage, with default settings. Its truth is model-labelled, and the tracker was developed on it."""

import json
from hashlib import sha1

import pytest

import twicelook
from twicelook.checkout import quick_count

CLIPS = "overhead-till/till", "intel-bottles/bottles", *(f"vietnam-pans/test{n}" for n in ("", 3, 5, 13))


@pytest.fixture(scope="module")
def real(data):
    return data / "video/real"


@pytest.fixture(scope="module")
def catalog_of(real, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogs")

    def enrolled(shop):
        if not (folder / shop).exists():
            twicelook.enrol(folder / shop, real / shop / "references", jobs=1)
        return folder / shop

    return enrolled


@pytest.fixture(autouse=True)
def _each_frame_is_detected_once(monkeypatch):
    """`video` runs in this process, so that it shares the detector's answers for the same pixels."""
    answers, detect = {}, quick_count.quick_count

    def remembered(frame):
        if (key := sha1(frame.pixels).digest()) not in answers:
            answers[key] = detect(frame)
        return answers[key]

    monkeypatch.setattr(quick_count, "quick_count", remembered)
    monkeypatch.setattr(
        "twicelook.api.footage.video.run_batch", lambda job, files, *_: ((f, job(f)) for f in files)
    )


def both(clip, **options):
    """The bills and the findings, on which `video` and `watch` must agree, and the events."""
    (result,) = twicelook.video(clip, **options).clips
    events = list(twicelook.watch(clip, threads=1, **options))
    assert [e.sale.lines for e in events if e.event == "basket" and e.ended] == [
        b.lines for b in result.bills
    ]
    told = sorted((e.kind, e.seen, e.scanned) for e in events if e.event == "finding")
    assert told == sorted((f.kind, f.seen, f.scanned) for f in result.findings)
    return [{line.sku: line.quantity for line in bill.lines} for bill in result.bills], told, events


@pytest.mark.parametrize("name", CLIPS)
def test_the_bill_is_exact_and_only_a_missing_scan_raises_an_alert(real, catalog_of, name, tmp_path):
    clip, catalog = real / f"{name}.mp4", catalog_of(name.split("/")[0])
    truth = json.loads((real / "truth.json").read_text())[f"{name}.mp4"]
    bills, _, events = both(clip, catalog=catalog)
    assert bills == [truth["items"]]
    for stay in truth.get("on_counter", []):
        basket = [e for e in events if e.event == "basket" and e.time <= stay["from_s"] + 0.5][-1]
        assert [line.quantity for line in basket.lines] == [stay["water_bottle"]], stay
    if not (log := clip.with_suffix(".csv")).exists():
        return
    header, *rows = log.read_text().splitlines()
    for skipped in None, *truth["items"]:
        (tmp_path / "till.csv").write_text("\n".join([header, *(r for r in rows if f",{skipped}," not in r)]))
        bills, told, _ = both(clip, catalog=catalog, scans=tmp_path / "till.csv")
        assert bills == [truth["items"]]
        expected = [("seen_not_scanned", skipped, None)] * bool(skipped)
        assert [each for each in told if each[0] != "matched"] == expected and len(told) == 3
