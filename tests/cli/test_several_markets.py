import csv
import json
import zipfile

import pytest

from twicelook import PhotoChecker, TwicelookError, check
from twicelook.demo.photos import SAMPLES
from twicelook.media import encode_jpeg, read_image
from twicelook.photos.checker import check_for_all


@pytest.fixture
def shoot(tmp_path, packshot):
    (folder := tmp_path / "shoot").mkdir()
    (folder / "front.jpg").write_bytes(encode_jpeg(packshot()))
    (folder / "back.jpg").write_bytes(encode_jpeg(packshot((150, 40, 40), height=700)))
    (tmp_path / "skus.csv").write_text(
        "file,sku,role,asin\nfront.jpg,MUG,main,B000000001\nback.jpg,MUG,secondary,\n"
    )
    return folder


def ready(out):
    return sorted(path.relative_to(out / "ready").as_posix() for path in (out / "ready").rglob("*.*"))


def test_each_market_gets_its_folder_its_names_and_its_zip(twicelook, shoot, tmp_path, models):
    out, markets = tmp_path / "out", ["--market", "amazon", "--market", "shopify"]
    options = "--manifest", tmp_path / "skus.csv", "--out", out, "--zip", tmp_path / "up.zip", "--size", 1200
    finished = twicelook("check", shoot, *markets, *options, "--jobs", 1)
    assert finished.returncode == 0, finished.stderr
    assert (
        ready(out)[:2] == ["amazon/B000000001.MAIN.jpg", "amazon/B000000001.PT01.jpg"]
        and len(ready(out)) == 4
    )
    for market in ("amazon", "shopify"):
        names = zipfile.ZipFile(tmp_path / f"up-{market}.zip").namelist()
        assert sorted(f"{market}/{name}" for name in names) == [n for n in ready(out) if n.startswith(market)]
    assert {read_image(out / "ready" / name).pixels.shape for name in ready(out)} == {(1200, 1200, 3)}
    rows = list(csv.DictReader((out / "report.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["market"], row["verdict"]) for row in rows] == [
        ("amazon", "fixed"),
        ("shopify", "fixed"),
    ] * 2
    assert "shopify: fixed" in (out / "report.html").read_text()
    assert json.loads(twicelook("check", shoot, *markets, *options, "--json").stdout)["resumed"] == 4


def test_a_second_market_moves_the_first_into_its_own_folder(shoot, tmp_path):
    check(shoot, market="amazon", out=(out := tmp_path / "out"), jobs=1)
    assert ready(out) == ["back.jpg", "front.jpg"]
    assert check(shoot, market=["amazon", "ebay"], out=out, jobs=1).resumed == 2
    assert ready(out) == [
        f"{market}/{name}.jpg" for market in ("amazon", "ebay") for name in ("back", "front")
    ]
    assert check(shoot, market="ebay", out=out, jobs=1).ready == 4


def test_a_look_that_one_market_forbids_is_refused_before_any_work(shoot, tmp_path):
    with pytest.raises(TwicelookError, match="Amazon"):
        check(shoot, market=["shopify", "amazon"], background="transparent", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_four_markets_run_the_networks_as_often_as_one(models, monkeypatch):
    from twicelook.models.runtime import OnnxModel

    calls, run = [], OnnxModel.__call__
    monkeypatch.setattr(OnnxModel, "__call__", lambda *given, **more: calls.append(1) or run(*given, **more))

    def runs(*markets):
        calls.clear()
        checkers = {PhotoChecker(each, style={"size": 1200}): {} for each in markets}
        assert all(
            each.data for each in check_for_all(checkers, encode_jpeg(SAMPLES["on-a-table"]()), "a.jpg")
        )
        return len(calls)

    assert runs("amazon", "ebay", "etsy", "shopify") == runs("amazon") > 0
