import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from twicelook import PhotoChecker
from twicelook.bench.fix_fidelity import likeness
from twicelook.bench.variants import KINDS, Clean, defocus
from twicelook.core.arrays import resize, shrink
from twicelook.demo.photos import table
from twicelook.media import Tags, decode_image, encode_jpeg, encode_png, strip_metadata
from twicelook.photos import render
from twicelook.photos.fixes import FIXES, Edit
from twicelook.photos.markets import market_names
from twicelook.vision.colour import scale_light
from twicelook.vision.masks import iou

pytestmark = pytest.mark.usefixtures("models")


def check(pixels, market="general", **options):
    data = pixels if isinstance(pixels, bytes) else encode_jpeg(pixels)
    return PhotoChecker(market, **options).check_file(data, "photo.jpg")


def codes(checked):
    return [reason.code for reason in checked.record.reasons]


def middle(checked):
    pixels = decode_image(checked.data).pixels
    return pixels[len(pixels) // 2, pixels.shape[1] // 2].astype(int)


def carton(level, ground):
    pixels = np.full((1200, 1200, 3), ground, np.uint8)
    pixels[200:1000, 300:900] = level
    pixels[200:260, 300:900] = pixels[200:1000, 880:900] = np.multiply(level, 0.8)
    cv2.rectangle(pixels, (300, 200), (900, 1000), np.full(3, np.multiply(level, 0.6)).tolist(), 3)
    return pixels


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_defect_gets_its_verdict_and_a_fix_is_close_to_the_original(packshot, name):
    clean, kind = Clean.of(packshot()), KINDS[name]
    checked = check(kind.file(clean, np.random.default_rng(0)))
    assert checked.record.verdict == kind.verdict and kind.reason in (None, *codes(checked))
    assert all(reason.hint for reason in checked.record.reasons if kind.verdict == "reshoot")
    if kind.verdict == "fixed":
        assert likeness(clean.pixels, decode_image(checked.data).pixels).close
        assert check(checked.data).record.verdict == "pass"


@pytest.mark.parametrize("market", market_names())
def test_what_a_market_calls_ready_passes_that_market(packshot, market):
    buffer = io.BytesIO()
    Image.fromarray(packshot(height=700)[:1000, 200:]).save(buffer, "AVIF", quality=90)
    checked = check(buffer.getvalue(), market)
    assert checked.record.verdict == "fixed" and checked.record.final_check.passed
    assert check(checked.data, market).record.verdict == "pass"


def test_a_photo_is_padded_to_size_and_never_enlarged(packshot):
    checked = check(shrink(packshot(), 700))
    again = check(checked.data).record.measured
    assert again["width"] == 1000
    assert abs(again["product_pixels"] - checked.record.measured["product_pixels"]) <= 2


def test_a_white_carton_under_yellow_light_comes_out_white():
    checked = check(scale_light(carton(236, 245), np.array([0.75, 0.64, 0.4])))
    assert middle(checked).min() > 225 and np.ptp(middle(checked)) <= 4


@pytest.mark.parametrize("ground", [130, 200])
def test_a_black_product_on_grey_stays_black(ground):
    assert middle(check(carton(30, ground))).max() < 56


def test_a_well_lit_product_on_grey_or_coloured_paper_keeps_its_colours(packshot):
    for ground in (128, (222, 186, 140)):
        checked = check(packshot(ground=ground))
        assert checked.record.fixes == ["replace_background", "crop_and_pad"]
        assert likeness(packshot(), decode_image(checked.data).pixels).delta_e < 2


def test_a_market_without_a_background_rule_gets_no_cut_out(packshot):
    result = check(packshot(ground=table()), "ebay").record
    assert (result.verdict, result.steps) == ("pass", [])


@pytest.mark.parametrize(("kind", "mode"), [("PNG", "RGBA"), ("PNG", "P"), ("GIF", "RGBA"), ("TIFF", "RGBA")])
def test_transparency_is_flattened_where_the_market_wants_white(packshot, kind, mode):
    pixels, buffer = shrink(packshot(), 800), io.BytesIO()
    solid = (pixels.min(axis=2) < 230)[..., None]
    clear = Image.fromarray(np.dstack([pixels * solid, solid * np.uint8(255)]))
    (clear.quantize() if mode == "P" else clear).save(buffer, kind)
    checked = check(buffer.getvalue(), "amazon")
    ready = decode_image(checked.data)
    assert (checked.record.verdict, codes(checked)) == ("fixed", ["file_format"])
    assert ready.alpha is None and ready.pixels[:8, :8].min() == 255
    assert kind != "PNG" or check(buffer.getvalue(), "ebay").record.verdict == "pass"


def test_an_alpha_channel_that_hides_nothing_is_no_transparency(packshot):
    opaque = np.asarray(Image.fromarray(shrink(packshot(), 800)).convert("RGBA"))
    assert check(encode_png(opaque), "amazon").record.verdict == "pass"


@pytest.mark.parametrize(("options", "verdict"), [({}, "pass"), ({"height": 700}, "fixed")])
def test_a_ready_photo_keeps_its_notices_and_nothing_private(packshot, options, verdict):
    tags = Tags(copyright=b"Mug shop", source_type="digitalCapture", synthetic_performer=True)
    exif, buffer = Image.Exif(), io.BytesIO()
    exif.update({315: "secret artist", 33432: "Mug shop"})
    Image.fromarray(packshot(**options)).save(buffer, "JPEG", quality=95, exif=exif, xmp=tags.xmp())
    checked = check(buffer.getvalue() + b"secret video", "amazon")
    assert checked.record.verdict == verdict and b"secret" not in checked.data
    assert decode_image(checked.data).tags == tags


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ('kind = "formats"\nallowed = ["avif", "png"]', ("pass", [], "PNG")),
        ('kind = "formats"\nallowed = ["avif", "jpeg"]', ("fixed", ["file_format"], "JPEG")),
        ('kind = "file_size"\nmax_mb = ITS_SIZE', ("fixed", ["file_format"], "JPEG")),
    ],
)
def test_another_format_passes_as_a_png_only_if_the_market_takes_that(packshot, tmp_path, rule, outcome):
    pixels, buffer = shrink(packshot(), 800), io.BytesIO()
    Image.fromarray(pixels).save(buffer, "AVIF", xmp=b"secret", speed=10)
    rule = rule.replace("ITS_SIZE", f"{0.9 * len(strip_metadata(buffer.getvalue())[0]) / 1e6}")
    (market := tmp_path / "own.toml").write_text(f"[[rules]]\n{rule}\n")
    checked = check(buffer.getvalue(), market)
    assert (checked.record.verdict, codes(checked), checked.format) == outcome
    assert b"secret" not in checked.data


def test_advice_is_a_note_and_decides_nothing(packshot):
    result = check(shrink(packshot(), 800), "amazon").record
    assert result.verdict == "pass" and [note.code for note in result.notes] == ["image_too_small"]


def test_several_units_stay_together_and_get_a_note(packshot):
    pair = np.hstack([packshot(ground=table(), height=800)[:, 300:900]] * 2)
    checked = check(pair, "amazon")
    assert checked.record.verdict == "fixed" and "several_units" in [n.code for n in checked.record.notes]


def test_a_fix_that_does_not_cure_is_undone_unless_nothing_is_verified(packshot):
    blurred = defocus(Clean.of(packshot()), 5)
    verified, trusting = check(blurred), check(blurred, verify=False)
    assert (verified.record.verdict, verified.data) == ("reshoot", None)
    assert [gate.name for gate in verified.record.steps[0].gates if not gate.passed] == ["defect_gone"]
    assert trusting.record.verdict == "fixed" and not trusting.record.steps[0].gates


def test_where_every_gate_passes_the_unverified_run_gives_the_same_file(packshot):
    data = encode_jpeg(scale_light(packshot(height=560), np.array([0.5, 0.42, 0.3])))
    assert check(data).data == check(data, verify=False).data is not None


@pytest.mark.parametrize(
    ("spoil", "gate"),
    [
        (lambda p: np.ascontiguousarray(p[..., ::-1]), "colour_kept"),
        (lambda p: cv2.blur(p, (15, 15)), "no_new_defect"),
    ],
)
def test_a_tool_that_spoils_the_product_is_caught(packshot, monkeypatch, spoil, gate):
    honest = FIXES["crop_and_pad"]

    def lying(*arguments):
        edit = honest.apply(*arguments)
        return Edit.of(spoil(render.render(edit.draft)), edit.location)

    monkeypatch.setitem(FIXES, honest.name, replace(honest, apply=lying))
    result = check(packshot(height=700), "amazon").record
    assert result.verdict == "review" and gate in [g.name for g in result.steps[0].gates if not g.passed]


def test_a_tool_that_crashes_is_a_failed_step_and_a_review(packshot, monkeypatch):
    monkeypatch.setitem(FIXES, "crop_and_pad", replace(FIXES["crop_and_pad"], apply=lambda *_: 1 / 0))
    checked = check(packshot(height=700), "amazon")
    assert (checked.record.verdict, codes(checked)) == ("review", ["tool_failed"])
    assert checked.record.steps[0].outcome == "failed"


def test_it_is_the_saved_file_that_must_pass(packshot, monkeypatch):
    monkeypatch.setattr(render, "encode_jpeg", lambda pixels, *_: encode_jpeg(np.minimum(pixels, 252)))
    checked = check(packshot(height=700), "amazon")
    assert (checked.record.verdict, codes(checked), checked.data) == ("review", ["output_failed"], None)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (40, 40), (2000, 9)])
@pytest.mark.parametrize("level", [0, 255, None])
def test_tiny_blank_and_thin_pictures_get_a_verdict(size, level):
    noise = np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8)
    pixels = noise if level is None else np.full_like(noise, level)
    assert check(encode_png(pixels), "amazon").record.verdict in ("reshoot", "review")


def test_a_huge_photo_is_fixed_at_a_size_that_markets_show(packshot):
    checked = check(resize(packshot(ground=246), 5000, 5000), "amazon")
    assert checked.record.verdict == "fixed" and 2000 < len(decode_image(checked.data).pixels) < 3000


@pytest.mark.parametrize(
    "name", ["sydney-Kiwi.JPG", "duck_toy_02.jpg", "rc_car_01.jpg", "bordeaux-nesquik.JPG"]
)
def test_real_phone_photos_are_cut_out_as_their_reference_masks_are(data, name):
    checked = check((data / "photos/phone" / name).read_bytes(), "amazon")
    reference = cv2.imread(str(data / "photos/phone-masks" / f"{name[:-4]}.png"), cv2.IMREAD_GRAYSCALE)
    assert checked.record.verdict == "fixed" and iou(reference, checked.mask) >= 0.95


def test_real_catalogue_photos_pass(data):
    verdicts = [check(path.read_bytes()).record.verdict for path in (data / "photos/clean").iterdir()]
    assert len(verdicts) == 35 and verdicts.count("pass") >= 33


def test_no_real_scene_is_cut_out(data):
    verdicts = {
        check(path.read_bytes(), "amazon").record.verdict for path in (data / "photos/scenes").iterdir()
    }
    assert verdicts and verdicts <= {"review", "reshoot"}
