import os
import pickle
import shutil
from pathlib import Path, PurePath

import pytest

from twicelook.core import s3_lock
from twicelook.core.errors import OutputError
from twicelook.core.files import claimed, to_path, write_atomically
from twicelook.core.s3 import S3Path

DISK_CALLS = {
    "chmod": lambda file: file.chmod(0o600),
    "glob": lambda file: list(file.parent.glob("*")),
    "iterdir": lambda file: list(file.parent.iterdir()),
    "rglob": lambda file: list(file.parent.rglob("*")),
    "rename": lambda file: file.rename("moved"),
    "replace": lambda file: file.replace("moved"),
    "replace by a local file": lambda file: Path("other").replace(file),
    "touch": lambda file: file.with_name("new").touch(),
    "symlink_to": lambda file: file.with_name("new").symlink_to("other"),
    "open to write": lambda file: file.open("wb"),
    "write_text": lambda file: file.write_text("changed"),
    "os.remove": os.remove,
    "shutil.rmtree": lambda file: shutil.rmtree(file.parent),
}


@pytest.mark.parametrize("call", DISK_CALLS.values(), ids=DISK_CALLS)
def test_a_local_folder_that_is_named_like_the_address_is_never_touched(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (local := tmp_path / "s3:/shop/a.txt").parent.mkdir(parents=True)
    local.write_text("mine")
    (tmp_path / "other").write_text("other")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(OSError, match="It is in S3"):
        call(to_path("s3://shop/a.txt"))
    assert sorted(tmp_path.rglob("*")) == before and local.read_text() == "mine"


def test_no_method_for_the_disk_is_inherited():
    methods = {name for name in set(dir(Path)) - set(dir(PurePath)) if not name.startswith("_")}
    assert {name for name in methods if getattr(S3Path, name) is getattr(Path, name)} == set()


def test_an_address_can_be_joined_taken_apart_and_sent_to_a_worker():
    file = pickle.loads(pickle.dumps(to_path(to_path("s3://shop/in") / "a b.jpg").with_suffix(".png")))
    assert isinstance(file.parent, S3Path) and str(file) == "s3://shop/in/a b.png"
    assert Path("out", file.relative_to(to_path("s3://shop"))) == Path("out/in/a b.png")


def test_a_relative_part_of_an_address_names_no_bucket(bucket, s3):
    with pytest.raises(OSError, match="no s3:// address"):
        to_path(f"s3://shop/in/{bucket}/a").relative_to("s3://shop").write_bytes(b"a")
    assert s3.list_objects_v2(Bucket=bucket)["KeyCount"] == 0


def test_objects_get_the_content_type_of_their_suffix(bucket, s3):
    wanted = {
        "mug #1?.JPG": "image/jpeg",
        "a.png": "image/png",
        "a.webp": "image/webp",
        "report.html": "text/html; charset=utf-8",
        "report.csv": "text/csv; charset=utf-8",
        "report.json": "application/json",
        "upload.zip": "application/zip",
        "0a1b": "application/octet-stream",
    }
    for name in wanted:
        write_atomically(to_path(f"s3://{bucket}/{name}"), "é".encode())
    assert {name: s3.head_object(Bucket=bucket, Key=name)["ContentType"] for name in wanted} == wanted
    assert to_path(f"s3://{bucket}/report.csv").read_bytes().decode() == "é"


@pytest.fixture
def prefix(bucket, monkeypatch):
    monkeypatch.setattr(s3_lock, "RENEW_SECONDS", 0.1)
    return to_path(f"s3://{bucket}/out")


def test_a_second_run_on_a_prefix_is_refused_until_the_first_ends(prefix):
    refused = pytest.raises(OutputError, match="Another run is writing to s3://")
    with claimed(prefix), claimed(prefix.with_name("other")), refused, claimed(prefix):
        pass
    with pytest.raises(KeyError), claimed(prefix):
        raise KeyError
    assert list(prefix.parent.objects()) == []


def test_a_run_that_is_beaten_to_a_free_lock_does_not_overwrite_it(prefix, monkeypatch):
    fetch = S3Path.fetch

    def beaten(lock):
        """The rival writes just after each read."""
        try:
            return fetch(lock)
        finally:
            lock.write_bytes(b"rival " + os.urandom(4))

    monkeypatch.setattr(S3Path, "fetch", beaten)
    with pytest.raises(OutputError, match="Another run is writing"), claimed(prefix):
        pass
    assert fetch(prefix / ".twicelook/lock")[0].startswith(b"rival")


def test_the_lock_of_a_killed_run_lapses(prefix, monkeypatch):
    monkeypatch.setattr(s3_lock, "LAPSE_SECONDS", 0.5)
    (lock := prefix / ".twicelook/lock").write_bytes(b"killed")
    with claimed(prefix):
        assert lock.read_bytes() != b"killed"


def test_a_run_that_lost_its_lock_says_so_and_leaves_it_to_the_other(prefix):
    with pytest.raises(OutputError, match="took over"), claimed(prefix):
        (lock := prefix / ".twicelook/lock").write_bytes(b"other")
    assert lock.read_bytes() == b"other"
