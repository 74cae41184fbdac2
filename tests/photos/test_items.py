"""From photos to listings: grouping, the choice of a main photo, and what the seller is told."""

import csv
import io
import subprocess
import sys
import zipfile
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
import pytest

from twicelook import TwicelookError, check
from twicelook.api.photos.naming.grouping import group, suggested_grouping
from twicelook.demo.photos import SAMPLES, bottle, stand, table
from twicelook.media import encode_jpeg, read_image
from twicelook.models.finder import Finder
from twicelook.photos.items.choice import Member, numbers_of
from twicelook.vision.colour import scale_light

RED, GREEN = (170, 40, 40), (40, 130, 60)


def grouped(how, names):
    found = group(how, [PurePosixPath("/shoot", name) for name in names.split(",")], {})
    return {sku: " ".join(file.stem for file in files) for sku, files in found.items()}


@pytest.mark.parametrize(
    ("names", "items"),
    [
        (
            "MUG-01_2.jpg,MUG-01.jpg,MUG-02.jpg,CUP-07.jpg",
            {"CUP-07": "CUP-07", "MUG-01": "MUG-01 MUG-01_2", "MUG-02": "MUG-02"},
        ),
        ("a-01_2.jpg,1001-1.webp,1001-2.webp", {"1001": "1001-1 1001-2", "a-01": "a-01_2"}),
        ("01-10.jpg,01-2.JPG,02-1.png", {"01": "01-2 01-10", "02": "02-1"}),
        ("MUG-01-1.jpg,MUG-01-2.jpg,MUG-02.jpg", {"MUG-01": "MUG-01-1 MUG-01-2", "MUG-02": "MUG-02"}),
        (
            "Lamp.jpg,lamp (2).jpg,vase front.jpg,vase back.jpg",
            {"Lamp": "Lamp lamp (2)", "vase": "vase back vase front"},
        ),
        ("B000123456.MAIN.jpg,B000123456.PT01.jpg", {"B000123456": "B000123456.MAIN B000123456.PT01"}),
        (
            "1042a.jpg,1042b.jpg,IMG_0412.jpg,IMG_0413.jpg",
            {"1042": "1042a 1042b", "IMG_0412": "IMG_0412", "IMG_0413": "IMG_0413"},
        ),
    ],
)
def test_names_tell_a_sku_from_its_views(names, items):
    assert grouped("names", names) == items


def test_folders_get_skus_whose_files_cannot_clash():
    found = grouped("folders", "loose.jpg,a/01/x.jpg,b/01/y.jpg,chair/1.jpg,chair_2/2.jpg,Chair/3.jpg")
    assert sorted(found.values()) == ["1", "2", "3", "loose", "x", "y"] and {"a-01", "b-01", "loose"} < set(
        found
    )
    assert len({sku.casefold() for sku in found}) == 6
    assert grouped("folders", "chair/1.jpg,chair_2/2.jpg") == {"chair": "1", "chair-2": "2"}


@pytest.mark.parametrize(
    ("names", "how"),
    [
        ("a/1 a/2 b/1 b/2", "folders"),
        ("a_1 a_2 b_1 b_2", "names"),
        ("IMG_0001 IMG_0002", None),
        ("a/1 b/1", None),
    ],
)
def test_a_batch_that_looks_like_items_gets_the_flag_suggested(names, how):
    assert suggested_grouping([PurePosixPath(f"/{name}.jpg") for name in names.split()]) == how


@pytest.mark.parametrize(
    ("verdicts", "main"),
    [
        ([None] * 3, 1),
        ([None, "review", None], 2),
        (["fixed", "review", "reshoot"], 0),
        (["review", "reshoot", "error"], 0),
    ],
)
def test_the_best_photo_that_has_not_failed_leads_or_else_one_that_can_be_accepted(verdicts, main):
    members = [Member(None, merit, verdict) for merit, verdict in zip([-3, 0, -1], verdicts, strict=True)]
    numbers = numbers_of(members)
    assert numbers.pop(main) == 0 and numbers == [1, 2]


def test_the_places_that_a_person_has_set_stand():
    assert numbers_of([Member(None, 0, "pass"), Member(0, -5, None), Member(None, -1, None)]) == [1, 0, 2]
    assert numbers_of([Member(1, 0, "pass"), Member(None, -5, None), Member(None, -1, None)]) == [1, 2, 0]


def save(folder, **photos):
    folder.mkdir(parents=True, exist_ok=True)
    for name, pixels in photos.items():
        (folder / f"{name}.jpg").write_bytes(pixels if isinstance(pixels, bytes) else encode_jpeg(pixels))


@pytest.fixture
def shoot(tmp_path, packshot, models):
    """The mug's first photo is cut off, and its best is too small for Amazon. The vase has no whole one."""
    small = cv2.resize(packshot(), (520, 520), interpolation=cv2.INTER_AREA)
    far = cv2.copyMakeBorder(packshot(), 0, 0, 0, 900, cv2.BORDER_REPLICATE)
    save(tmp_path / "in/mug", a=packshot()[:700], b=small, c=far, d=b"not a picture")
    save(tmp_path / "in/=vase", a=packshot(RED)[:700], b=packshot(RED)[500:])
    return tmp_path / "in"


def mains(result):
    return {(each.sku, each.market): (each.ready, each.main[-5:]) for each in result.listings}


def test_each_market_gets_its_own_main_photo_and_the_grouping_can_be_given_back(shoot, tmp_path):
    (strict := tmp_path / "large.toml").write_text(
        'most_photos = 2\n[[rules]]\nkind = "whole"\n[[rules]]\nkind = "product_pixels"\nmin = 800'
    )
    options = {"market": ["ebay", strict], "out": tmp_path / "out", "jobs": 1}
    result = check(shoot, items="Folders", zip=tmp_path / "up.zip", **options)
    assert {key: main for key, (ready, main) in mains(result).items() if ready and key[0] == "mug"} == {
        ("mug", "ebay"): "b.jpg",
        ("mug", "large"): "c.jpg",
    }
    (vase,) = (each for each in result.listings if not each.ready)
    assert (vase.sku, vase.market) == ("=vase", "large") and "Step back" in vase.needs
    assert result.resumed == 0 and result.skus_without_main == ["=vase"]
    with zipfile.ZipFile(tmp_path / "up-ebay.zip") as packed:
        names = ["=vase.jpg", "=vase_1.jpg", "mug.jpg", "mug_1.jpg", "mug_2.jpg"]
        assert packed.namelist() == [*names, "listings.csv"]
        assert len(cv2.imdecode(np.frombuffer(packed.read("mug.jpg"), np.uint8), 1)) == 520
        rows = list(csv.reader(io.StringIO(packed.read("listings.csv").decode("utf-8-sig"))))
    assert rows[1][0] == "'=vase" and rows[2] == ["mug", "ebay", "yes", "", *names[2:]]
    with zipfile.ZipFile(tmp_path / "up-large.zip") as packed:
        assert [name for name in packed.namelist() if "mug" in name] == ["mug.jpg", "mug_1.jpg"]
    page = (tmp_path / "out/report.html").read_text()
    assert "2 of 2 listings are ready for ebay" in page and "the zip leaves out the last 1" in page

    again = check(shoot, manifest=(saved := tmp_path / "out/items.csv"), **options)
    assert mains(again) == mains(result) and again.resumed == len(again.photos)
    saved.write_text(saved.read_text().replace("mug/a.jpg,mug,auto", "mug/a.jpg,mug,main"))
    mug = next(each for each in check(shoot, manifest=saved, **options).listings if each.sku == "mug")
    assert (mug.main[-5:], mug.better_main[-5:]) == ("a.jpg", "b.jpg")
    saved.write_text(edited := saved.read_text().replace(",mug,", ",CUP,"))
    save(shoot / "mug", e=(shoot / "mug/c.jpg").read_bytes())
    save(shoot / "jug", a=(shoot / "mug/c.jpg").read_bytes())
    listings = [each for each in check(shoot, items="folders", **options).listings if each.market == "ebay"]
    assert {each.sku: len(each.files) for each in listings} == {"=vase": 2, "CUP": 4, "jug": 1}
    assert saved.read_text() == edited


def test_the_terminal_leads_with_the_listings(twicelook, shoot):
    assert "Add --items folders" in twicelook("check", shoot, "--market", "ebay", "--jobs", 1).stderr
    finished = twicelook("check", shoot, "--items", "folders", "--market", "amazon", "--jobs", 1)
    first, second, *_ = finished.stdout.splitlines()
    assert first == "1 of 2 listings are ready for amazon." and "=vase: None of its 2 photos" in second
    assert finished.returncode == 1


def test_a_camera_roll_is_parted_where_the_product_changes(tmp_path, data, models):
    """None of these photos was fitted on. Its names count on past 9, and one file cannot be read."""
    roll = [
        path
        for name in ("clock", "pink_sunglasses")
        for path in sorted((data / "photos/styled").glob(f"{name}_0*"))[:2]
    ]
    files = [roll[0].read_bytes(), b"", *(path.read_bytes() for path in roll[1:])]
    save(tmp_path, **{f"IMG_{number}": each for number, each in enumerate(files, 8)})
    result = check(tmp_path, items="auto", market="ebay", jobs=1)
    assert [each.sku for each in result.photos] == ["item-IMG_8"] * 3 + ["item-IMG_11"] * 2


def test_an_item_gets_one_colour_correction_or_none(tmp_path, packshot, models):
    def warm(height):
        return scale_light(packshot(ground=245, height=height), np.array([1, 0.86, 0.62]))

    save(tmp_path / "lamp", a=warm(1060), b=warm(900))
    save(tmp_path / "mixed", a=warm(1000), b=packshot(ground=table()))

    def corrected(**options):
        photos = check(tmp_path, items="folders", market="etsy", jobs=1, **options).photos
        assert all(photo.usable for photo in photos)
        return ["white_balance" in photo.fixes for photo in photos]

    assert corrected() == [True, True, False, False]
    assert corrected(keep_colours=True) == [False] * 4


def test_a_doubtful_cut_out_is_shown_and_can_be_accepted_for_good(twicelook, tmp_path, data, models):
    photos = sorted((data / "photos/second-hand").iterdir())[:12]
    stopped = next(path for path in photos if check(path, market="amazon", jobs=1).photos[0].has_proposal)
    save(tmp_path / "in", **{"a b": stopped.read_bytes(), "c": encode_jpeg(SAMPLES["motion-blur"]())})
    command = "check", "in", "--market", "amazon", "--out", "out", "--jobs", 1
    assert "--accept" in twicelook(*command, cwd=tmp_path).stdout
    page = (tmp_path / "out/report.html").read_text()
    assert "A red line" in page and "--accept &#39;in/a b.jpg&#39;" in page
    assert twicelook(*command, "--accept", "a b.jpg", "c.jpg", cwd=tmp_path).returncode == 0
    kept = check(tmp_path / "in", market="amazon", out=tmp_path / "out", jobs=1)
    assert kept.resumed == 2 and all("overruled" in [n.code for n in each.notes] for each in kept.photos)
    (listed := tmp_path / "skus.csv").write_text("file,sku\na b.jpg,A")
    assert (
        check(tmp_path / "in", market="amazon", manifest=listed, out=tmp_path / "out", jobs=1)
        .listings[0]
        .ready
    )
    assert read_image(tmp_path / "out/ready/A.MAIN.jpg").pixels[:5].min() > 250
    save(tmp_path / "in", c=SAMPLES["motion-blur"]()[1:])
    assert (
        check(tmp_path / "in", market="amazon", out=tmp_path / "out", jobs=1).photos[1].verdict == "reshoot"
    )
    with pytest.raises(TwicelookError, match="not among the photos"):
        check(tmp_path / "in", accept="z.jpg")


def test_the_networks_find_a_product_once_for_ranking_and_checking(tmp_path, packshot, models, monkeypatch):
    monkeypatch.setattr(
        "twicelook.api.photos.batch.run_batch", lambda work, items, *_, **__: ((e, work(e)) for e in items)
    )
    save(tmp_path / "mug", a=packshot(ground=table(), height=900), b=packshot(ground=table(), height=1000))
    alone = check(tmp_path, market="ebay").photos
    calls, find = [], Finder.find
    monkeypatch.setattr(Finder, "find", lambda *given, **more: calls.append(1) or find(*given, **more))
    together = check(tmp_path, market="ebay", items="folders").photos
    assert len(calls) == 2
    assert [each.measured for each in together] == [each.measured for each in alone]


def test_a_watched_folder_is_checked_as_photos_arrive(tmp_path, eventually):
    (folder := tmp_path / "in").mkdir()
    command = [
        Path(sys.executable).with_name("twicelook"),
        "check",
        folder,
        "--watch",
        "--out",
        folder / "out",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            for name in "ab":
                save(folder, **{name: stand(np.full((1200, 1200, 3), 255, np.uint8), bottle(GREEN, name))})
                eventually((folder / f"out/ready/{name}.jpg").exists)
        finally:
            process.terminate()
    assert sorted(path.name for path in (folder / "out/ready").iterdir()) == ["a.jpg", "b.jpg"]
