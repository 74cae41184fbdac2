import pickle
from pathlib import Path

import pytest

from twicelook.core.privacy import named, public_name, public_names, quoted


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["lane3/a.mp4", "b.mp4"], ["lane3/a.mp4", "b.mp4"]),
        (["/srv/annika/films/a.mp4", "../../annika/b.mp4"], ["a.mp4", "b.mp4"]),
        (["/srv/annika/mon/a.mp4", "/srv/annika/tue/a.mp4"], ["mon/a.mp4", "tue/a.mp4"]),
        (["/srv/annika/a.mp4", "/home/bo/a.mp4"], ["folder-1/a.mp4", "folder-2/a.mp4"]),
        (["a.mp4", "/mnt/nas/a.mp4"], ["a.mp4", "nas/a.mp4"]),
        (["annika/films/a.mp4", "/srv/annika"], ["a.mp4", "home"]),
        (
            ["C:\\Users\\Kim O'Neil\\a.jpg", "\\\\nas\\kim\\b.jpg", "file:///Users/kim/c"],
            ["a.jpg", "b.jpg", "c"],
        ),
    ],
)
def test_names_tell_files_apart_without_a_users_name(monkeypatch, paths, names):
    monkeypatch.setenv("HOME", "/srv/annika")
    assert list(public_names(paths).values()) == names


def test_images_keep_the_folders_that_they_do_not_share():
    paths = ["/home/kim/shop/mon/1.jpg", "/home/kim/shop/tue/2.jpg", "home/kitchen/3.jpg"]
    assert list(public_names(paths, keep_folders=True).values()) == ["mon/1.jpg", "tue/2.jpg", paths[2]]


@pytest.mark.parametrize(
    "typed", ["facebook/detr-resnet-50", "models/a.py:find", "mine:find", "m:find", "./a"]
)
def test_a_name_stays_as_typed_unless_it_leads_elsewhere(typed):
    assert public_name(typed) == typed


def test_a_named_path_opens_the_real_file_and_shows_its_name(tmp_path):
    (tmp_path / "mon").mkdir()
    (tmp_path / "mon/a.txt").write_text("0")
    folder = pickle.loads(pickle.dumps(named(tmp_path, "the upload", as_prefix=False)))
    (file,) = folder.rglob("*.txt")
    assert (file.read_text(), str(file)) == ("0", str(tmp_path / "mon/a.txt"))
    assert f"{file.resolve()} in {folder}, {named(file)}" == "mon/a.txt in the upload, mon/a.txt"
    assert f"{named(tmp_path / 'mon') / 'a.txt'}, {named(tmp_path / 'mon').with_name('b')}" == "mon/a.txt, b"
    assert f"{named(Path()) / 'a.txt'}" == "a.txt"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("No such file: '/srv/Jane O'Doe/my shop/a b.pt'", "No such file: 'a b.pt'"),
        ("from /srv/Jane O'Doe/a.jpg to /mnt/gone/b.jpg, 1/2 done", "from a.jpg to b.jpg, 1/2 done"),
        ("2 in /srv/Jane O'Doe, and in /srv/Jane O'Doe.", "2 in ~, and in ~."),
        ("flags: -L/home/bo/lib -I/Users/Bo Li/src/include", "flags: -Llib -Iinclude"),
        (r"open 'C:\\Users\\Bo Li\\m\\w.pt' or D:\bo\w.pt", "open 'w.pt' or w.pt"),
        (r"file:///home/bo/w.pt at=/home/bo/x \\nas\bo\y", "w.pt at=x y"),
        ("s3://shop/a/b.jpg https://example.com/a/b a/b/c.jpg px / 640 /s", None),
        ('<td>0.5</td><path d="M0 0"/><text>1/2</text>', None),
        (r"b'\x00\x01' is 3 / 4 of a/b", None),
    ],
)
def test_another_programs_text_comes_in_without_folders(monkeypatch, text, kept):
    monkeypatch.setenv("HOME", "/srv/Jane O'Doe")
    assert quoted(text) == (kept or text)
