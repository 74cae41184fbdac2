import av
import numpy as np
import pytest

from twicelook import read_frame
from twicelook.core.errors import ImageError
from twicelook.media.clip_writer import write_playable
from twicelook.media.clips import Clip

RED = np.array([200, 40, 60])
WEIGHTS = {"601": (0.299, 0.114), "709": (0.2126, 0.0722), "2020": (0.2627, 0.0593)}


def stored(matrix, full):
    """RED as three samples, by the equations of ITU-T H.273."""
    if matrix == "ycgco":
        r, g, b = RED if full else 16 + RED * 219 / 255
        return g / 2 + (r + b) / 4, 128 + g / 2 - (r + b) / 4, 128 + (r - b) / 2
    (kr, kb), (r, g, b) = WEIGHTS[matrix], RED / 255
    y = kr * r + (1 - kr - kb) * g + kb * b
    black, luma, chroma = (0, 255, 255) if full else (16, 219, 224)
    return black + luma * y, 128 + chroma * (b - y) / (2 - 2 * kb), 128 + chroma * (r - y) / (2 - 2 * kr)


def film(path, size, samples, tag, full=False):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "5", "preset": "ultrafast"})
        codec, frame = stream.codec_context, av.VideoFrame(*size, "yuv420p")
        codec.width, codec.height = size
        codec.colorspace = frame.colorspace = tag
        codec.color_range = frame.color_range = 2 if full else 0
        for plane, sample in zip(frame.planes, samples, strict=True):
            plane.update(bytes([round(sample)]) * plane.buffer_size)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("size", "matrix", "tag", "full"),
    [
        ((1280, 720), "709", 2, False),
        ((720, 1280), "709", 2, False),
        ((720, 576), "601", 2, False),
        ((480, 640), "601", 2, False),
        ((1280, 720), "601", 6, False),
        ((64, 64), "709", 1, False),
        ((64, 64), "709", 1, True),
        ((64, 64), "601", 5, True),
        ((64, 64), "2020", 9, False),
        ((64, 64), "ycgco", 8, False),
        ((64, 64), "ycgco", 8, True),
    ],
)
def test_colours_are_read_by_the_tag_or_else_by_the_size(tmp_path, size, matrix, tag, full):
    path = film(tmp_path / "a.mp4", size, stored(matrix, full), tag, full)
    assert read_frame(path, index=0)[20, 20] == pytest.approx(RED, abs=3)
    write_playable(path, copy := tmp_path / "copy", damaged=False)
    assert read_frame(copy, index=0)[20, 20] == pytest.approx(RED, abs=6)


def test_a_matrix_that_is_not_read_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"colour matrix \(number 14"):
        read_frame(film(tmp_path / "a.mp4", (64, 64), (99, 99, 99), 14), index=0)


CHART = np.array(
    [(220, 90, 20), (40, 120, 200), (60, 170, 70), (128, 128, 128), (30, 30, 30), (255, 255, 255)]
)
TO_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]  # ITU-R BT.2087
LUMA_2020 = np.array([0.2627, 0.6780, 0.0593])
SDR, PQ, HLG = 1, 16, 18


def signal_of(colours, transfer, white=203):
    """sRGB colours as a camera records them in BT.2020, by the equations of ITU-R BT.2100."""
    levels = np.array(colours) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    light = light @ np.transpose(TO_2020)
    if transfer == PQ:
        power = (light * white / 10_000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    if transfer == HLG:
        shown = light * white / 1000
        scene = shown * (shown @ LUMA_2020)[:, None] ** (1 / 1.2 - 1)
        upper = 0.17883277 * np.log((12 * scene).clip(min=1) - 0.28466892) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    return 1.055 * light ** (1 / 2.4) - 0.055


def film_chart(path, signal, transfer, codec="libx264", full=False):
    """A row of 32 px patches in 10 bits."""
    luma = signal @ LUMA_2020
    black, span, chroma = (0, 1023, 1023) if full else (64, 876, 896)
    samples = (
        black + span * luma,
        512 + chroma * (signal[:, 2] - luma) / 1.8814,
        512 + chroma * (signal[:, 0] - luma) / 1.4746,
    )
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, {"crf": "4", "tune": "zerolatency"})
        context, frame = stream.codec_context, av.VideoFrame(32 * len(signal), 64, "yuv420p10le")
        context.width, context.height, context.pix_fmt = frame.width, frame.height, "yuv420p10le"
        context.colorspace = context.color_primaries = frame.colorspace = 9
        context.color_range = frame.color_range = 2 if full else 1
        context.color_trc = transfer
        for plane, sample in zip(frame.planes, samples, strict=True):
            rows = np.zeros((plane.height, plane.line_size // 2), "<u2")
            rows[:, : plane.width] = sample.round().repeat(plane.width // len(signal))
            plane.update(rows)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "transfer", "full"),
    [
        ("a.mov", "libx265", HLG, False),
        ("a.mp4", "libx264", HLG, True),
        ("a.mp4", "libx265", PQ, False),
        ("a.ts", "libx264", PQ, True),
        ("a.mkv", "libx264", HLG, False),
        ("a.mp4", "libx264", SDR, False),
    ],
)
def test_hdr_and_wide_gamut_footage_has_the_colours_of_the_scene(tmp_path, name, codec, transfer, full):
    path = film_chart(tmp_path / name, signal_of(CHART, transfer), transfer, codec, full)
    assert read_frame(path, index=0)[30, 16::32] == pytest.approx(CHART, abs=3)
    with Clip(path) as clip:
        assert next(clip.stills()).pixels(96)[15, 8::16] == pytest.approx(CHART, abs=3)
    write_playable(path, copy := tmp_path / "copy", damaged=False)
    assert read_frame(copy, index=0)[30, 16::32] == pytest.approx(CHART, abs=7)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_what_is_brighter_than_white_keeps_its_hue(tmp_path, transfer):
    lit = np.array([(255, 140, 60), (255, 255, 255)])
    path = film_chart(tmp_path / "a.mp4", signal_of(lit, transfer, white=700), transfer)
    assert read_frame(path, index=0)[30, 16::32] == pytest.approx(lit, abs=3)
