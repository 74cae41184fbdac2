import numpy as np

import twicelook
from twicelook.media.clip_writer import write_clip


def test_no_two_clips_share_a_file_of_tracks(tmp_path):
    clips = [tmp_path / name for name in ("a.mov", "a.mp4", "a-2.mp4", "b.mov", "B.mp4", "c.mp4")]
    for clip in clips:
        write_clip(clip, ((time / 10, np.full((64, 64, 3), 128, np.uint8)) for time in range(9)))
    result = twicelook.video(clips, method="foreground", out=tmp_path / "out", jobs=1)
    names = [clip.mot for clip in result.clips]
    assert len(set(map(str.casefold, names))) == len(clips) and "tracks/c.txt" in names
