"""The output folder of `check`: only our own files change, and ready/, the reports and the zip agree."""

import csv
import io
import json
import random
import shutil
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from twicelook import TwicelookError, check
from twicelook.media import decode_image, encode_jpeg

COLOURS = [(r, g, b) for r in (20, 90, 160) for g in (20, 90, 160) for b in (20, 90, 160)]
PROFILE = 'main_name = "{sku}.MAIN"\nsecondary_name = "{sku}.PT{nn}"\nrules = []\n'


class Killed(BaseException):
    pass


def photo(path, number):
    """A chequered square on white, whose colour tells which photo it is."""
    pixels = np.full((500, 500, 3), 255, np.uint8)
    pixels[30:470, 30:470] = COLOURS[number]
    for at in range(40, 200, 20):
        pixels[at : at + 8, 60:440] = pixels[60:200, at : at + 8] = 215
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(pixels))


@cache
def number_of(data):
    return int(np.abs(np.array(COLOURS) - decode_image(data).pixels[350, 250]).sum(axis=1).argmin())


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def ready(out, shelf=""):
    files = tree(out / "ready" / shelf)
    return {name: number_of(data) for name, data in files.items() if "mine" not in name}


def packed(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: number_of(opened.read(name)) for name in opened.namelist()}


def assert_agreement(out, archive=None):
    outputs = sorted(
        each["output"] for each in json.loads((out / "report.json").read_text())["photos"] if each["output"]
    )
    rows = csv.DictReader(io.StringIO((out / "report.csv").read_text("utf-8-sig")))
    assert (
        outputs
        == sorted(row["output"] for row in rows if row["output"])
        == sorted(f"ready/{name}" for name in ready(out))
    )
    if archive:
        assert sorted(packed(archive).values()) == sorted(ready(out).values())


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Checks into out/, in this process, which is many times faster than starting workers."""
    monkeypatch.setattr(
        "twicelook.api.photos.batch.run_batch",
        lambda work, items, *_, **__: ((each, work(each)) for each in items),
    )
    (tmp_path / "shop.toml").write_text(PROFILE)

    def run(*paths, rows=None, **options):
        if rows is not None:
            options["manifest"] = tmp_path / "list.csv"
            options["manifest"].write_text("\n".join(["file,sku", *rows]))
        options = {"market": tmp_path / "shop.toml", "out": tmp_path / "out"} | options
        return check([tmp_path / path for path in paths], **options)

    return run


def test_dropping_one_of_the_skus_that_share_a_photo_keeps_the_others(run, tmp_path):
    photo(tmp_path / "in/a.jpg", 0)
    run("in", rows=["a.jpg,A", "a.jpg,B", "a.jpg,C"])
    assert run("in", rows=["a.jpg,B", "a.jpg,C"]).resumed == 2
    assert ready(tmp_path / "out") == {"B.MAIN.jpg": 0, "C.MAIN.jpg": 0}


def test_photos_of_one_name_from_two_days_are_both_kept(run, tmp_path):
    photo(tmp_path / "mon/IMG_1.jpg", 0)
    photo(tmp_path / "tue/IMG_1.jpg", 1)
    for day in ("mon/IMG_1.jpg", "tue/IMG_1.jpg", "tue", "mon"):
        result = run(day)
        assert number_of(Path(result.photos[0].output).read_bytes()) == day.startswith("tue")
    assert (len(result.photos), result.ready) == (1, 2)
    assert ready(tmp_path / "out") == {"IMG_1.jpg": 0, "IMG_1-2.jpg": 1}
    assert_agreement(tmp_path / "out")


def test_a_row_for_a_missing_file_does_not_take_another_days_photo_of_that_name(run, tmp_path):
    photo(tmp_path / "mon/1.jpg", 0)
    photo(tmp_path / "tue/2.jpg", 1)
    run("mon", rows=["1.jpg,A"])
    assert run("tue", rows=["1.jpg,B", "2.jpg,C"]).skus_without_main == ["B"]
    assert ready(tmp_path / "out") == {"A.MAIN.jpg": 0, "C.MAIN.jpg": 1}


@pytest.mark.parametrize("redone", ["in/mugs/1.jpg", "again/1.jpg"])
def test_redoing_one_photo_updates_that_one(run, tmp_path, redone):
    rows = [f"{number}.jpg,S{number}" for number in range(3)]
    for number in range(3):
        photo(tmp_path / f"in/mugs/{number}.jpg", number)
    run("in", rows=rows, zip=tmp_path / "up.zip")
    photo(tmp_path / redone, 9)
    result = run(redone, rows=rows, zip=tmp_path / "up.zip")
    assert (result.counts()["pass"], result.resumed, result.skus_without_main) == (3, 2, [])
    by_name = {Path(name).name: number for name, number in ready(tmp_path / "out").items()}
    assert by_name == {"S0.MAIN.jpg": 0, "S1.MAIN.jpg": 9, "S2.MAIN.jpg": 2}
    assert_agreement(tmp_path / "out", tmp_path / "up.zip")


@pytest.mark.parametrize("redone", ["in/0.jpg", "in/1.jpg", "in"])
def test_a_photo_that_is_redone_without_its_manifest_keeps_its_sku_and_role(run, tmp_path, redone):
    for number in range(2):
        photo(tmp_path / f"in/{number}.jpg", number)
    run("in", rows=["0.jpg,A", "1.jpg,A", "0.jpg,B"], zip=tmp_path / "up.zip")
    photo(tmp_path / (retaken := "in/0.jpg" if redone == "in" else redone), 9)
    result = run(redone)
    assert (result.skus_without_main, result.warnings) == ([], [])
    first, second = (9, 1) if retaken == "in/0.jpg" else (0, 9)
    assert ready(tmp_path / "out") == {"A.MAIN.jpg": first, "A.PT01.jpg": second, "B.MAIN.jpg": first}
    assert_agreement(tmp_path / "out", tmp_path / "up.zip")


def as_release_0_2_wrote_it(out):
    for path in (out / ".twicelook/ledger").rglob("*.json"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps({key: record[key] for key in record.keys() - {"home", "number"}}))


@pytest.mark.parametrize("old_ledger", [False, True])
@pytest.mark.parametrize("unchanged", [0, 1])
@pytest.mark.parametrize("moved_to", ["done/may/out", "in/.out"])
def test_a_moved_folder_drops_a_deleted_photo_and_an_earlier_take(
    run, tmp_path, moved_to, unchanged, old_ledger
):
    for number, name in enumerate(["x/deleted", "retaken", "same"][: 2 + unchanged]):
        photo(tmp_path / f"in/{name}.jpg", number)
    run("in", zip=tmp_path / "up.zip")
    if old_ledger:
        as_release_0_2_wrote_it(tmp_path / "out")
    (out := tmp_path / moved_to).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "out").rename(out)
    shutil.rmtree(tmp_path / "in/x")
    photo(tmp_path / "in/retaken.jpg", 9)
    assert run("in", out=out, zip=tmp_path / "up.zip" if old_ledger else None).resumed == unchanged
    assert ready(out) == {"retaken.jpg": 9} | ({"same.jpg": 2} if unchanged else {})
    assert_agreement(out, tmp_path / "up.zip")


def test_a_renamed_folder_of_photos_drops_a_deleted_photo_and_an_earlier_take(run, tmp_path):
    for number, name in enumerate("abc"):
        photo(tmp_path / f"in/{name}.jpg", number)
    run("in")
    (tmp_path / "in").rename(tmp_path / "may")
    (tmp_path / "may/a.jpg").unlink()
    photo(tmp_path / "may/b.jpg", 9)
    run("may/b.jpg")
    assert ready(tmp_path / "out") == {"a.jpg": 0, "b.jpg": 9, "c.jpg": 2}
    run("may")
    assert ready(tmp_path / "out") == {"b.jpg": 9, "c.jpg": 2}


def test_the_outputs_of_a_memory_card_stay_when_one_photo_was_copied_off_it(run, tmp_path):
    for number, name in enumerate("abc"):
        photo(tmp_path / f"card/{name}.jpg", number)
    run("card")
    shutil.rmtree(tmp_path / "card")
    photo(tmp_path / "best/a.jpg", 0)
    photo(tmp_path / "tue/b.jpg", 5)
    run("best"), run("tue")
    assert ready(tmp_path / "out") == {"a.jpg": 0, "b.jpg": 1, "c.jpg": 2, "b-2.jpg": 5}


def test_a_copied_folder_leaves_the_first_ones_zip_alone(run, tmp_path):
    for number, name in enumerate("ab"):
        photo(tmp_path / f"in/{name}.jpg", number)
    run("in", zip=tmp_path / "up.zip")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "far/away")
    (tmp_path / "in/a.jpg").unlink()
    run("in", out=copy)
    assert ready(copy) == {"b.jpg": 1}
    assert_agreement(tmp_path / "out", tmp_path / "up.zip")


def test_a_rerun_for_one_market_neither_offers_nor_keeps_what_is_stale_for_the_other(
    run, twicelook, tmp_path
):
    for number in range(3):
        photo(tmp_path / f"in/{number}.jpg", number)
    (tmp_path / "fair.toml").write_text("rules = []")
    both, rows = [tmp_path / "shop.toml", tmp_path / "fair.toml"], ["0.jpg,A", "1.jpg,B", "2.jpg,C"]
    run("in", market=both, rows=rows, zip=tmp_path / "up.zip")
    (tmp_path / "in/0.jpg").unlink()
    photo(tmp_path / "in/1.jpg", 9)
    done = twicelook("check", "in", "--market", "shop.toml", "--out", "out", "--zip", "up.zip", cwd=tmp_path)
    assert "Upload up-shop.zip (2 files)" in done.stdout and "up-fair" not in done.stdout
    assert "checked for fair" in " ".join(done.stderr.split())
    assert packed(tmp_path / "up-shop.zip") == {"B.MAIN.jpg": 9, "C.MAIN.jpg": 2}
    assert packed(tmp_path / "up-fair.zip") == {"C.jpg": 2}
    run("in", market=both[1])
    assert packed(tmp_path / "up-fair.zip") == {"B.jpg": 9, "C.jpg": 2}


def test_a_sku_that_differs_only_in_case_from_an_earlier_runs_is_refused(run, tmp_path):
    photo(tmp_path / "mon/1.jpg", 0)
    photo(tmp_path / "tue/2.jpg", 1)
    run("mon", rows=["1.jpg,MUG"], zip=tmp_path / "up.zip")
    with pytest.raises(TwicelookError, match="MUG and mug differ only in letter case"):
        run("tue", rows=["2.jpg,mug"])
    assert packed(tmp_path / "up.zip") == {"MUG.MAIN.jpg": 0}
    run("mon", "tue", rows=["1.jpg,mug", "2.jpg,mug"])
    assert packed(tmp_path / "up.zip") == {"mug.MAIN.jpg": 0, "mug.PT01.jpg": 1}


@pytest.mark.parametrize("letter", ["X", "茶"])
def test_very_long_skus_give_a_zip_that_unpacks_with_each_role_in_its_name(run, tmp_path, letter):
    for number in range(3):
        photo(tmp_path / f"in/{number}.jpg", number)
    one, other = (f"{letter * 200}{middle}{letter * 99}" for middle in "12")
    run("in", rows=[f"0.jpg,{one}", f"1.jpg,{one}", f"2.jpg,{other}"], zip=tmp_path / "up.zip")
    shutil.unpack_archive(tmp_path / "up.zip", tmp_path / "unpacked")
    names = {number_of(data): name.split(".") for name, data in tree(tmp_path / "unpacked").items()}
    assert [names[number][1] for number in range(3)] == ["MAIN", "PT01", "MAIN"]
    assert names[0][0] == names[1][0] != names[2][0]


@pytest.mark.parametrize("name", ["out/report.csv", "out/report.json", "out/report.html", "up.zip"])
@pytest.mark.parametrize("ran_before", [False, True])
def test_a_users_file_is_never_replaced_by_a_report_or_the_zip(run, tmp_path, name, ran_before):
    photo(tmp_path / "in/a.jpg", 0)
    if ran_before:
        run("in", zip=tmp_path / "up.zip")
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / name).write_text("my own")
    with pytest.raises(TwicelookError, match=f"{Path(name).name} was not written by"):
        run("in", zip=tmp_path / "up.zip")
    assert (tmp_path / name).read_text() == "my own"


def test_an_output_that_the_user_has_retouched_is_theirs(run, tmp_path):
    photo(tmp_path / "in/a.jpg", 0)
    run("in")
    photo(tmp_path / "out/ready/a.jpg", 5)
    assert "ready/a.jpg" in run("in").warnings[0]
    assert ready(tmp_path / "out") == {"a.jpg": 5, "a-2.jpg": 0}


def test_the_ledger_can_be_deleted_and_the_photos_moved(run, tmp_path):
    photo(tmp_path / "in/a.jpg", 0)
    photo(tmp_path / "in/b.jpg", 1)
    run("in", zip=tmp_path / "up.zip", masks=True)
    (tmp_path / "in").rename(tmp_path / "moved")
    assert run("moved", masks=True).resumed == 2
    shutil.rmtree(tmp_path / "out/.twicelook")
    assert run("moved", zip=tmp_path / "up.zip").warnings == []
    assert ready(tmp_path / "out") == {"a.jpg": 0, "b.jpg": 1}


def test_the_outputs_of_the_first_release_are_taken_over(run, tmp_path):
    """It kept a file for each photo at the top of .twicelook, and left a deleted photo's output in ready/."""
    for number, name in enumerate("ab"):
        photo(tmp_path / f"in/{name}.jpg", number)
    run("in")
    for path in (tmp_path / "out/.twicelook/ledger").iterdir():
        record = json.loads(path.read_text())
        record["result"]["file"] = str(tmp_path / record["result"]["file"])
        old = {"result": record["result"], "written": record["written"], "signature": "old", "resumed": False}
        (path.parent.parent / path.name).write_text(json.dumps(old))
        path.unlink()
    (tmp_path / "in/b.jpg").unlink()
    assert run("in").warnings == []
    assert ready(tmp_path / "out") == {"a.jpg": 0}


def test_the_lock_is_held_until_the_reports_are_written(run, tmp_path, monkeypatch):
    refusals = []

    def second_run(*_, **options):
        with pytest.raises(TwicelookError, match="Another run") as refusal:
            run("in")
        refusals.append(refusal)

    photo(tmp_path / "in/a.jpg", 0)
    monkeypatch.setattr("twicelook.api.photos.folder.summaries.write_zip", second_run)
    run("in", zip=tmp_path / "up.zip")
    assert len(refusals) == 1


def test_reports_name_no_folder_above_the_photos(run, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        photo(tmp_path / "alice/shoot" / name, 0)
    (tmp_path / "alice/shoot/notes.txt").touch()
    result = run("alice/shoot", rows=["/home/alice/gone.jpg,A"], out=tmp_path / "alice/out", masks=True)
    assert Path(result.photos[1].output).is_file() and Path(result.photos[1].file).is_file()
    for suffix in ("json", "csv", "html"):
        text = (tmp_path / f"alice/out/report.{suffix}").read_text()
        assert "shoot/b.jpg" in text and "alice" not in text


def test_nothing_is_offered_for_upload_when_nothing_is_ready(twicelook, tmp_path):
    (tmp_path / "a.jpg").touch()
    said = twicelook("check", "a.jpg", "--out", "out", cwd=tmp_path).stdout
    assert "Nothing is ready" in said and "Upload" not in said


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_of_changes_and_runs_loses_nothing_and_offers_nothing_stale(
    run, tmp_path, monkeypatch, seed
):
    rng, out, listed, several = random.Random(seed), tmp_path / "out", seed % 2, seed % 3 == 2
    shots, skus, numbers = {}, {}, iter(range(len(COLOURS)))
    markets = ["shop", "fair"] if several else ["shop"]
    (tmp_path / "fair.toml").write_text(PROFILE)
    foreign = {"ready/mine.jpg": b"1", "ready/x/mine.txt": b"2", "notes.csv": b"3"}
    for name, data in foreign.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)
    (tmp_path / ".x.twicelook-part").write_bytes(b"4")

    def archive(market):
        return tmp_path / (f"up-{market}.zip" if several else "up.zip")

    def held(market):
        return ready(out, market * several)

    def free_name():
        return rng.choice(
            [f"{a}{b}.jpg" for a in ("", "x/") for b in "abcdefghijklm" if f"{a}{b}.jpg" not in shots]
        )

    def retake(name=None):
        name = name or rng.choice(list(shots))
        shots[name] = next(numbers)
        skus.setdefault(name, f"S{shots[name] % 3}")
        photo(tmp_path / "in" / name, shots[name])

    def add():
        retake(free_name())

    def rename():
        new, old = free_name(), rng.choice(list(shots))
        shots[new], skus[new] = shots.pop(old), skus.pop(old)
        (tmp_path / "in" / new).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / old).rename(tmp_path / "in" / new)

    def delete():
        if len(shots) > 1:
            del shots[name := rng.choice(list(shots))]
            (tmp_path / "in" / name).unlink()

    def re_sort():
        for name in rng.sample(list(shots), len(shots)):
            shots[name] = shots.pop(name)

    def move_output():
        nonlocal out
        (place := tmp_path / f"moved-{rng.randrange(10**6)}" / rng.choice(["", "deeper"])).mkdir(parents=True)
        out = out.rename(place / "out")

    def checked(path="in", named=markets, with_manifest=listed, **options):
        rows = [f"in/{name},{skus[name]}" for name in shots] if with_manifest else None
        profiles = [tmp_path / f"{market}.toml" for market in named]
        return run(path, rows=rows, out=out, **({"zip": tmp_path / "up.zip", "market": profiles} | options))

    def rerun(named=markets):
        again = all(archive(market).exists() for market in named) and rng.random() < 0.5
        checked(named=named, **({"zip": None} if again else {}))
        assert [name for name in tree(tmp_path) if name.endswith("-part")] == [".x.twicelook-part"]
        for market in markets:
            assert set(held(market).values()) <= set(shots.values())
        for market in named:
            assert sorted(packed(archive(market)).values()) == sorted(shots.values())
            by_name = {Path(name).name: number for name, number in held(market).items()}
            for sku in set(skus.values()) if listed else ():
                views = [number for name, number in shots.items() if skus[name] == sku]
                names = [f"{sku}.PT{at:02}.jpg" if at else f"{sku}.MAIN.jpg" for at in range(len(views))]
                assert [by_name[name] for name in names] == views

    def one_market():
        rerun([rng.choice(markets)])

    def one_photo():
        name = rng.choice(list(shots))
        own = [each for each in checked(f"in/{name}").photos if Path(each.file) == tmp_path / "in" / name]
        assert [number_of(Path(each.output).read_bytes()) for each in own] == [shots[name]] * len(markets)

    def retake_without_manifest():
        rerun()
        before, old = held("shop"), shots[name := rng.choice(list(shots))]
        retake(name)
        assert checked(f"in/{name}", with_manifest=False).skus_without_main == []
        assert held("shop") == {key: shots[name] if was == old else was for key, was in before.items()}

    def other_market():
        if ready(out) and not several:
            before = tree(out / "ready")
            with pytest.raises(TwicelookError, match="ready for shop"):
                checked(market="ebay")
            assert tree(out / "ready") == before

    def kill():
        """As kill -9 would: from some moment on, nothing more on the disk changes."""
        left = [rng.randrange(12 * len(markets))]

        def mortal(method):
            def call(*arguments, **options):
                left[0] -= 1
                if left[0] < 0:
                    raise Killed
                return method(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", mortal(Path.replace))
            patch.setattr(Path, "unlink", mortal(Path.unlink))
            with suppress(Killed):
                checked()

    changes = [add, retake, rename, delete, re_sort, move_output]
    runs = [one_photo, retake_without_manifest, one_market, other_market, kill, rerun]
    add(), add(), add(), rerun()
    for step in [*rng.choices(changes + runs, k=20), rerun]:
        step()
        assert {name: (out / name).read_bytes() for name in foreign} == foreign
        if (out / "report.html").exists():
            assert_agreement(out)
            for market in (each for each in markets if archive(each).exists()):
                assert sorted(packed(archive(market)).values()) == sorted(held(market).values())
