from dataclasses import replace

import cv2
import numpy as np
import pytest

from twicelook.core.errors import ModelsUnavailableError
from twicelook.cutout.location import locate
from twicelook.cutout.methods import cut_by_networks
from twicelook.demo.photos import stand, table
from twicelook.models import weights
from twicelook.models.networks import Networks
from twicelook.models.protocols import Drawing
from twicelook.vision.alpha import composite
from twicelook.vision.masks import bounding_box, grow, iou

NETWORKS = Networks.default()


def mug():
    rgba = np.zeros((900, 1100, 4), np.uint8)
    rgba[..., :3] = np.linspace((190, 30, 40), (120, 20, 30), 1100)
    cv2.ellipse(rgba, (780, 450), (240, 250), 0, 0, 360, (150, 24, 34, 255), 90, cv2.LINE_AA)
    rgba[40:860, 40:760, 3] = 255
    cv2.putText(rgba, "TEA", (160, 520), cv2.FONT_HERSHEY_SIMPLEX, 7, (255, 255, 255, 255), 24)
    return rgba


def test_the_networks_clear_a_handle_and_keep_white_lettering(models):
    pixels = stand(table(), mug(), height=700, shadow=0.3)
    truth = stand(
        np.zeros_like(pixels), np.dstack([np.full((900, 1100, 3), 255, np.uint8), mug()[..., 3]]), 700
    )
    cut = cut_by_networks(pixels, NETWORKS.finder.find(pixels).mask, NETWORKS)
    assert iou(cut.alpha, truth[..., 0]) > 0.98
    assert cut.alpha[600, 860] == 0
    assert cut.alpha[(pixels.min(axis=2) > 250)].min() == 255
    assert np.count_nonzero((cut.alpha > 20) & (cut.alpha < 235)) > 500  # a soft edge, not stair-steps


class Doubting:
    """Stands in for the decoder: it draws a square, and at first doubts a notch in it."""

    def __init__(self, doubt):
        self.doubt, self.seen = doubt, []

    def draw(self, pixels, box, prior=None):
        self.seen.append((pixels.shape, prior))
        logits = np.where(pixels[..., 0] > 127, np.float32(9), np.float32(-9))
        doubt = np.zeros_like(logits)
        if prior is None:
            logits[200:400, 200:400], doubt[200:400, 200:400] = -0.5, self.doubt
        return Drawing(logits, doubt, logits)


@pytest.mark.parametrize(("doubt", "looks"), [(0.0, 1), (0.5, 2)])
def test_local_doubt_gets_a_closer_look_at_the_photos_own_pixels(doubt, looks):
    pixels, decoder = np.zeros((2400, 2400, 3), np.uint8), Doubting(doubt)
    pixels[200:2200, 200:2200] = 255
    cut = cut_by_networks(pixels, pixels[::8, ::8, 0].copy(), replace(NETWORKS, decoder=decoder))
    assert len(decoder.seen) == looks and (cut.alpha[300, 300] == 255) == (looks == 2)
    for shape, prior in decoder.seen[1:]:
        assert 672 < shape[0] < 1500 and prior.min() < -0.9 and prior.max() > 0.9 and (prior == 0).any()


def test_thin_legs_and_a_rung_stay_and_the_floor_between_them_goes(models):
    truth = np.zeros((1200, 1200), np.uint8)
    cv2.fillConvexPoly(truth, np.array([(330, 260), (870, 260), (950, 420), (250, 420)]), 255)
    for top, foot in [((290, 400), (240, 1020)), ((910, 400), (960, 1020)), ((420, 400), (410, 800))]:
        cv2.line(truth, top, foot, 255, 16)
    cv2.line(truth, (262, 760), (938, 760), 255, 8)
    pixels = np.where(truth[..., None] > 0, np.uint8((35, 40, 60)), table())
    cut = cut_by_networks(pixels, locate(pixels, NETWORKS).product, NETWORKS)
    assert (cut.alpha[grow(truth, -2) > 0] > 127).mean() > 0.999 and not cut.alpha[grow(truth, 5) == 0].any()


@pytest.mark.parametrize("corner", [0, 90, 190])
def test_a_products_box_holds_a_pixel_however_small_the_picture(corner):
    mask = np.zeros((200, 200), np.uint8)
    mask[corner : corner + 5, corner : corner + 5] = 255
    assert bounding_box(mask, (1, 1, 3)) == (0, 0, 1, 1)


def test_no_colour_of_the_old_ground_spills_onto_white():
    alpha = cv2.GaussianBlur(
        cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), 100, 255, -1), (0, 0), 1.2
    )
    share = alpha[..., None] / 255
    on_green, on_white = (
        np.uint8(share * (90, 90, 90) + (1 - share) * g) for g in (np.array([0, 200, 0]), 255)
    )
    assert np.abs(composite(on_green, alpha, (255, 255, 255)).astype(int) - on_white).max() <= 6


@pytest.mark.parametrize("ground", [(40, 170, 70), (30, 60, 200), (150, 90, 40)])
def test_a_soft_edge_with_halved_colour_keeps_no_rim_of_the_ground(ground):
    disc, pink = cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), 100, 255, -1), (235, 200, 190)
    share = cv2.GaussianBlur(disc, (0, 0), 1.1)[..., None] / 255
    photo = cv2.imencode(".jpg", np.uint8(share * pink + (1 - share) * ground)[..., ::-1])[1]
    laid = composite(cv2.imdecode(photo, cv2.IMREAD_COLOR_RGB), cv2.GaussianBlur(disc, (0, 0), 0.5), pink)
    assert np.percentile(np.abs(laid.astype(int) - pink).max(axis=2)[grow(disc, -3) < disc], 90) < 16


def test_a_products_own_dark_rim_is_no_spill():
    pixels, alpha = np.full((200, 200, 3), (40, 110, 60), np.uint8), np.zeros((200, 200), np.uint8)
    alpha[50:150, 50:150], pixels[50:150, 50:150], pixels[52:148, 52:148] = 255, 60, 220
    assert np.abs(composite(pixels, alpha, (255, 255, 255)).astype(int) - pixels)[alpha > 0].max() <= 1


def test_weights_come_from_a_named_folder_and_wrong_ones_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("TWICELOOK_MODELS", str(tmp_path))
    with pytest.raises(ModelsUnavailableError, match="has no dinov2-small"):
        weights.fetch_models()
    (tmp_path / "dinov2-small").mkdir()
    (tmp_path / "dinov2-small/model.safetensors").write_bytes(b"not weights")
    with pytest.raises(ModelsUnavailableError, match="is not the weights of"):
        weights.read_weights(weights.DINO, ["embeddings.cls_token"])
