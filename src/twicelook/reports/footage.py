"""The output folder of ``video``."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from twicelook.core.errors import InputError, OutputError
from twicelook.core.files import check_writable, folded, write_atomically
from twicelook.core.privacy import public_names
from twicelook.core.tables import table_bytes
from twicelook.lane.findings.evidence import mot_lines, picture_of
from twicelook.lane.records import TITLES, ClipResult, Finding, Footage, Moment
from twicelook.media import encode_jpeg
from twicelook.media.clips import Clip
from twicelook.reports.clip_paths import keep_places
from twicelook.reports.pages import render_page

RECORD = "footage.json"
_COLUMNS = "kind", "time", "transaction", "seen", "scanned", "track", "scan", "message"
_OF_TRACKS = "id", "sku", "sure", "unit", "sale_number", "start", "end"


def refuse_other_files(folder: Path) -> None:
    """Fail before long work. An earlier result may be replaced, and other files may not."""
    check_writable(folder / RECORD)
    taken = [
        name
        for name in ("findings.csv", "tracks.csv", "footage.html", "tracks", "evidence")
        if (folder / name).exists()
    ]
    if taken and not (folder / RECORD).exists():
        raise OutputError(
            f"{folder / taken[0]} exists and is not from `twicelook video`. Name another folder."
        )


def findings_spreadsheet(findings: Iterable[tuple[str, Finding, str]]) -> bytes:
    """Each finding comes with its clip's name, and with what a reviewer decided."""
    rows = [
        (clip, *(getattr(finding, key) for key in _COLUMNS), decision) for clip, finding, decision in findings
    ]
    return table_bytes(("clip", *_COLUMNS, "outcome"), rows)


def tracks_spreadsheet(clips: Iterable[ClipResult]) -> bytes:
    """Each track's SKU and unit, by the id that it has in its clip's MOT file."""
    rows = [(clip.file, *(getattr(t, key) for key in _OF_TRACKS)) for clip in clips for t in clip.tracks]
    return table_bytes(("clip", *_OF_TRACKS), rows)


def write_footage_reports(folder: Path, result: Footage, paths: Sequence[Path]) -> None:
    _withdraw(folder)
    for clip, path, stem in zip(result.clips, paths, _stems(result.clips), strict=True):
        if result.method and not clip.error:
            _write_clip(folder, clip, path, stem)
    names = public_names(paths)
    clips = [
        clip.model_copy(update={"file": names[path]}) for clip, path in zip(result.clips, paths, strict=True)
    ]
    keep_places(folder, clips, paths)
    result = result.model_copy(update={"clips": clips})
    write_atomically(folder / RECORD, result.model_dump_json().encode())
    findings = ((clip.file, finding, "") for clip in result.clips for finding in clip.findings)
    write_atomically(folder / "findings.csv", findings_spreadsheet(findings))
    write_atomically(folder / "tracks.csv", tracks_spreadsheet(clips))
    write_atomically(
        folder / "footage.html", render_page("footage.html", result=result, titles=TITLES).encode()
    )


def _stems(clips: Sequence[ClipResult]) -> list[str]:
    """Clips of one name get their numbers, until no two would share their files on any system."""
    stems = [Path(clip.file).stem[:100] for clip in clips]
    while (uses := Counter(map(folded, stems))).total() > len(uses):
        stems = [f"{stem}-{at}" if uses[folded(stem)] > 1 else stem for at, stem in enumerate(stems, 1)]
    return stems


def _write_clip(folder: Path, clip: ClipResult, path: Path, stem: str) -> None:
    clip.mot = f"tracks/{stem}.txt"
    write_atomically(folder / clip.mot, "".join(mot_lines(clip)).encode())
    for track in clip.tracks:
        track.best.file = f"evidence/{stem}/track-{track.id}.jpg"
    for finding in clip.findings:
        for each in finding.frames:
            own = (t.best.file for t in clip.tracks if (t.best.index, t.best.bbox) == (each.index, each.bbox))
            each.file = next(
                own, f"evidence/{stem}/frame-{each.index}{f'-{finding.track}' * bool(each.bbox)}.jpg"
            )
    with Clip(path) as opened:
        for name, moment in _evidence(clip).items():
            with suppress(InputError):  # a damaged part may not decode when it is sought
                write_atomically(folder / name, encode_jpeg(picture_of(moment, opened), 85))


def _evidence(clip: ClipResult) -> dict[str, Moment]:
    moments = [*(track.best for track in clip.tracks), *(each for f in clip.findings for each in f.frames)]
    return {moment.file: moment for moment in moments if moment.file}


def _withdraw(folder: Path) -> None:
    """An earlier run's frames must not be taken for evidence of this one."""
    with suppress(OSError, ValidationError):
        for clip in Footage.model_validate_json((folder / RECORD).read_bytes()).clips:
            for name in filter(None, [clip.mot, *_evidence(clip)]):
                if (folder / name).resolve().is_relative_to(
                    folder.resolve() / name.partition("/")[0]
                ) and name.startswith(("tracks/", "evidence/")):
                    (folder / name).unlink(missing_ok=True)
