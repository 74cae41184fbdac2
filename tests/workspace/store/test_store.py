import io
import zipfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from twicelook.core.errors import InputError, OutputError, TooLargeError, TwicelookError
from twicelook.media import encode_jpeg
from twicelook.workspace.intake import uploads
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.photos.batches import add_photos
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Settings
from twicelook.workspace.store.runs import change_run, get_summary, list_runs, prune
from twicelook.workspace.store.schema import metadata


def add(workspace, files, **options):
    sent = [(name, io.BytesIO(data)) for name, data in files.items()]
    return add_photos(workspace, Submission("kim", sent, settings=Settings(market="general"), **options))


def held(workspace):
    with workspace.reading() as db:
        assert workspace.database_url or db.exec_driver_sql("pragma integrity_check").scalar() == "ok"
        return {run.id for run in list_runs(db)}, {path.name for path in workspace.home.glob("blobs/*")}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_the_migrations_make_the_schema_that_the_code_expects(workspace):
    with workspace.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_workspace_of_a_later_release_is_left_alone(workspace):
    with workspace.writing() as db:
        db.exec_driver_sql("update alembic_version set version_num = '9999'")
    with pytest.raises(InputError, match="newer Twicelook"):
        Workspace.open()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.zip": zipped({"../escape.jpg": b"x"})}, "leads out"),
        ({"a.zip": zipped({"/etc/escape.jpg": b"x"})}, "leads out"),
        ({"..\\escape.jpg": b"x"}, "leads out"),
        ({"good.jpg": b"x", "a.zip": zipped({"zeros.jpg": bytes(60_000_000)})}, "past the limits"),
        ({"a.zip": zipped({"a.jpg": b"x" * 99})[:-30]}, "cannot be unpacked"),
        ({".DS_Store": b"x"}, "no files"),
    ],
    ids=["up", "absolute", "backslash", "bomb", "cut short", "litter"],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(workspace, files, cause):
    with pytest.raises(InputError, match=cause):
        add(workspace, files)
    assert held(workspace) == (set(), set())


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES", "LARGEST_FILE"])
def test_uploads_have_limits(workspace, monkeypatch, limit):
    monkeypatch.setattr(uploads, limit, 2)
    with pytest.raises(TooLargeError):
        add(workspace, {f"{n}.jpg": b"abc" for n in range(3)})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gives_a_clear_error_and_an_intact_store(workspace, monkeypatch):
    first = add(workspace, {"a.jpg": b"a"})

    def full(path, mode="r", *rest, opened=Path.open):
        return opened(Path("/dev/full") if mode == "wb" else path, mode, *rest)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space left"):
        patch.setattr(Path, "open", full)
        add(workspace, {"b.jpg": b"b"})
    if not workspace.database_url:
        with workspace.engine.connect() as db:
            db.exec_driver_sql("pragma max_page_count = 1")
        with pytest.raises(OutputError, match="disk is full"):
            add(workspace, {f"{n}.jpg": b"c" for n in range(500)})
    assert held(workspace) == ({first}, {first})


def test_an_upload_is_listed_by_name_without_what_is_no_picture(workspace, packshot):
    id = add(workspace, {"b.jpg": b"b", "notes.txt": b"n", "a": encode_jpeg(packshot())})
    with workspace.reading() as db:
        assert [item.name for item in all_items(db, id)] == ["a", "b.jpg"]
        assert "notes.txt" in get_summary(db, id).warnings[0]


def test_a_file_is_checked_against_its_hash_before_use(workspace):
    blobs = workspace.blobs("run")
    blobs.path(sha := blobs.put(b"original")).write_bytes(b"altered")
    with pytest.raises(TwicelookError, match="no longer matches"):
        blobs.get(sha)


def test_retention_prunes_old_uploads_and_nothing_else(workspace):
    old, imported, new = (add(workspace, {"a.jpg": b"a"}, uploaded=flag) for flag in (True, False, True))
    with workspace.writing() as db:
        change_run(db, new, state="done")
        for run in (old, imported):
            change_run(db, run, state="done", created=1e9)
    prune(workspace, keep_days=30)
    assert held(workspace) == ({imported, new}, {imported, new})


def listed(workspace, id):
    with workspace.reading() as db:
        return [item.name for item in all_items(db, id)], " ".join(get_summary(db, id).warnings)


@pytest.mark.parametrize("slash", "/\\")
@pytest.mark.parametrize("archive", [zipped({"old.jpg": b"o"}), b"damaged"], ids=["whole", "damaged"])
def test_a_zip_in_a_folder_is_passed_over(tmp_path, slash, archive):
    workspace = Workspace.open(tmp_path)
    names, said = listed(workspace, add(workspace, {f"new{slash}a.jpg": b"a", f"new{slash}Old.ZIP": archive}))
    assert names == ["a.jpg"] and "Old.ZIP" in said


def test_a_zip_that_was_chosen_is_unpacked_and_damage_costs_no_other_photo(tmp_path):
    workspace, partly = Workspace.open(tmp_path), bytearray(zipped({"c.jpg": b"c" * 99, "d.jpg": b"d"}))
    partly[partly.index(b"c.jpg") + 6] ^= 0xFF
    files = {"a.jpg": b"a", "b.zip": zipped({"b.jpg": b"b"}), "cut.zip": b"PK", "partly.zip": partly}
    names, said = listed(workspace, add(workspace, files))
    assert names == ["a.jpg", "b.jpg", "d.jpg"]
    assert "cut.zip cannot be unpacked" in said and "c.jpg is damaged" in said
