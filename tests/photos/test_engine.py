"""`PhotoChecker` as a Python caller meets it."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from twicelook import PhotoChecker, TwicelookError
from twicelook.core.errors import ModelsUnavailableError
from twicelook.demo.photos import SAMPLES, table
from twicelook.media import encode_png
from twicelook.models.networks import Networks
from twicelook.photos.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("models")


def test_a_path_bytes_a_pil_image_and_an_array_give_the_same_result(packshot, tmp_path):
    pixels, checker = packshot(height=700), PhotoChecker(market="amazon")
    (path := tmp_path / "a.png").write_bytes(encode_png(pixels))
    turned = Image.fromarray(pixels).transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x0112] = 6
    strided = np.ascontiguousarray(pixels[..., ::-1])[..., ::-1]
    first, *others = map(
        checker.check, (path, str(path), path.read_bytes(), Image.open(path), turned, strided)
    )
    assert (first.verdict, [reason.code for reason in first.reasons]) == ("fixed", ["framing"])
    assert first.mask.shape == pixels.shape[:2] and [step.tool for step in first.steps] == ["crop_and_pad"]
    assert all(
        np.array_equal(each.image, first.image) and np.array_equal(each.mask, first.mask) for each in others
    )


def test_an_array_that_passes_is_left_as_it_is_and_gets_a_file(packshot):
    result = PhotoChecker().check(pixels := packshot())
    assert result.verdict == "pass" and np.array_equal(result.image, pixels)
    assert PhotoChecker().check(result.data).verdict == "pass"


def test_a_photo_that_is_stopped_has_no_image_to_upload(packshot):
    result = PhotoChecker().check(packshot(height=300))
    assert (result.verdict, result.image, result.data) == ("reshoot", None, None)


@pytest.mark.parametrize(
    "image",
    [
        None,
        7,
        [[0, 0, 0]],
        b"no picture",
        "absent.jpg",
        Image.new("RGB", (0, 0)),
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 4), np.uint8),
        np.zeros((3, 9, 9), np.uint8),
        np.zeros((0, 9, 3), np.uint8),
        np.zeros((9, 9, 3), np.float32),
    ],
)
def test_a_wrong_type_or_shape_is_a_twicelook_error(image):
    with pytest.raises(TwicelookError):
        PhotoChecker().check(image)


def test_the_networks_that_are_passed_in_see_an_analysed_photo_once_for_all_markets(packshot):
    default, seen = Networks.default(), []

    class CountingFinder:
        def find(self, pixels, patches=None):
            seen.append(pixels.shape)
            return default.finder.find(pixels, patches)

    networks = replace(default, finder=CountingFinder())
    amazon, general = (PhotoChecker(market, networks=networks) for market in ("amazon", "general"))
    photo = amazon.analyse(packshot(ground=table(), height=760))
    assert amazon.check(photo).verdict == "fixed" and len(seen) == 1
    assert general.check(photo).verdict == "fixed" and len(seen) == 1


@pytest.fixture
def passes(monkeypatch):
    """The targets of the passes through the pipeline."""
    seen, run = [], Pipeline.run
    monkeypatch.setattr(Pipeline, "run", lambda self, *given: seen.append(self.target) or run(self, *given))
    return seen


@pytest.fixture
def doubting(monkeypatch):
    monkeypatch.setattr("twicelook.cutout.methods.chance_of_damage", lambda evidence: 0.9)


def test_a_secondary_view_of_a_room_is_left_as_it_is_in_one_pass(passes):
    result = PhotoChecker("ebay", cut_out=True).check(SAMPLES["scene"](), role="secondary")
    assert result.verdict == "pass" and "left_as_it_is" in [note.code for note in result.notes]
    assert len(passes) == 1


def test_an_overruled_photo_gets_its_doubtful_cut_out_in_one_pass(packshot, passes, doubting):
    pixels = packshot(ground=table(), height=300)
    assert PhotoChecker("amazon").check(pixels).verdict == "reshoot"
    passes.clear()
    result = PhotoChecker("amazon").check(pixels, overrule="cut_out")
    assert result.verdict == "fixed" and result.image[:5].min() == 255 and len(passes) == 1
    assert [(step.method, step.outcome) for step in result.steps[:2]] == [
        ("networks", "rolled_back"),
        ("person", "kept"),
    ]
    assert any(note.code == "overruled" for note in result.notes)
    assert "crop_and_pad" in result.record.fixes and result.image.shape[0] < len(pixels)


def test_what_was_overruled_is_told_though_the_cut_out_no_longer_shows_it():
    result = PhotoChecker("amazon").check(SAMPLES["scene"](), overrule="cut_out")
    assert result.verdict == "fixed"
    assert any(note.code == "overruled" and "a room" in note.message for note in result.notes)


def test_the_cut_out_that_is_accepted_is_the_one_that_was_shown(packshot, doubting):
    checker, pixels = PhotoChecker("amazon"), packshot(ground=table(), height=760)
    shown, taken = checker.check(pixels), checker.check(pixels, accept=True)
    assert shown.record.has_proposal and taken.verdict == "fixed"
    assert np.array_equal(shown.mask, taken.mask)
    assert f"Overruled: {shown.reasons[0].message}" in [note.message for note in taken.notes]


@pytest.mark.parametrize("on_white", [True, False])
def test_weights_are_downloaded_for_the_first_photo_that_needs_them(packshot, monkeypatch, passes, on_white):
    default, downloads = Networks.default(), []

    class Absent:
        def encode(self, pixels, side):
            if not downloads:
                raise ModelsUnavailableError("They have not been downloaded.")
            return default.encoder.encode(pixels, side)

    monkeypatch.setattr("twicelook.photos.judging.analysis.fetch_models", lambda: downloads.append(1))
    networks = replace(default, encoder=Absent())
    pixels, look = packshot(ground=255 if on_white else table()), {"background": "transparent"}
    assert PhotoChecker(networks=networks).check(packshot()).verdict == "pass" and not downloads
    offline = PhotoChecker("shopify", style=look, networks=networks, download=False).check(pixels)
    assert offline.record.lacked_models and not downloads  # by which a batch knows to download them
    passes.clear()
    result = PhotoChecker("shopify", style=look, networks=networks).check(pixels)
    assert result.verdict == "fixed" and not result.record.lacked_models
    assert len(downloads) == len(passes) == 1
