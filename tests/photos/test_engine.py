"""`PhotoChecker` as a Python caller meets it."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from twicelook import PhotoChecker, TwicelookError
from twicelook.demo.photos import table
from twicelook.media import encode_png
from twicelook.models.networks import Networks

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
