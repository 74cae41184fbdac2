import cv2
import numpy as np

from twicelook import enrol
from twicelook.api.checkout.sources import find_sources
from twicelook.checkout.catalog import Catalog
from twicelook.media.clip_writer import write_clip

CODE = "4006381333931"


def test_a_clip_gives_one_sharp_view_of_each_face_and_the_barcode(models, tmp_path, with_barcode):
    def shown(face, blur=0, x=150):
        picture = np.full((480, 900, 3), 255, np.uint8)
        picture[60:420, x : x + 300] = face
        return cv2.GaussianBlur(picture[:, 100:740], (0, 0), blur) if blur else picture[:, 100:740].copy()

    front, back = np.full((2, 360, 300, 3), (30, 120, 60), np.uint8)
    cv2.circle(front, (150, 130), 90, (240, 200, 40), -1)
    cv2.putText(front, "TEA", (50, 310), 0, 3, (250, 250, 250), 8)
    back = with_barcode(back, CODE, 150, 260)
    frames = [
        shown(front, 4),
        shown(front),
        shown(front, x=300),
        shown(front, x=0),
        shown(back, 4),
        shown(back),
    ]
    (tmp_path / "clips").mkdir()
    write_clip(tmp_path / "clips/Tea.mp4", ((at / 4, frame) for at, frame in enumerate(frames)))
    (tmp_path / "clips/Broken.mov").write_text("no clip")
    broken, *views = enrol(tmp_path / "catalog", tmp_path / "clips", jobs=1).references
    assert (broken.outcome, broken.reasons[0].code) == ("error", "not_a_clip")
    assert len(views) == 2 and views[0].source in ("Tea.mp4@0.25s", "Tea.mp4@0.50s")
    assert views[1].source == "Tea.mp4@1.25s" and Catalog(tmp_path / "catalog").barcodes == {CODE: "Tea"}
    again = enrol(tmp_path / "catalog", tmp_path / "clips/Tea.mp4", jobs=1)
    assert ([each.outcome for each in again.references], again.revision) == (["known"], 1)


def test_clips_are_laid_out_as_pictures_are_and_a_live_photos_motion_is_passed_over(tmp_path):
    (folder := tmp_path / "Tea").mkdir()
    for name in ("IMG_1.HEIC", "IMG_1.MOV", "VID_20260101_120000.mp4"):
        (folder / name).touch()
    found = find_sources([folder], None, None, 8, [])
    assert [(each.sku, each.path.suffix) for each in found] == [("Tea", ".HEIC"), ("Tea", ".mp4")]
