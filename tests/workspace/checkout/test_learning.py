"""What a catalog has learnt from is never taken for a fair test of it."""

import io
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from twicelook import enrol
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.records import Count, Detections, Product, Training
from twicelook.core.errors import InputError
from twicelook.datasets.labelled import read_labelled
from twicelook.media import decode_image, encode_png
from twicelook.workspace.checkout import catalogs
from twicelook.workspace.checkout.catalog_edits import add_reference, remove_reference
from twicelook.workspace.checkout.catalog_use import catalogs_used, stored_catalog
from twicelook.workspace.checkout.label_reading import add_labelled, read_split
from twicelook.workspace.checkout.learning import train_and_compare
from twicelook.workspace.checkout.predictions import run_methods
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.store.items import set_state
from twicelook.workspace.store.records import Label, Provenance
from twicelook.workspace.store.runs import change_run, get_run, get_summary, list_runs, set_provenance


@pytest.fixture(autouse=True)
def _enrolling_here(shop, monkeypatch):
    """To start a worker takes ten times as long as to enrol a box."""

    def run_batch(work, tasks, jobs):
        return [(task, work(task)) for task in tasks]

    monkeypatch.setattr(sys.modules[enrol.__module__], "run_batch", run_batch)


@pytest.fixture
def taught(monkeypatch):
    """The pictures that training was given. The trainer is a mock that finds no better model."""
    taught = []

    def train(folder, dataset, progress):
        taught.extend(read_labelled(dataset, None, []))
        return SimpleNamespace(warnings=[], kept=False)

    monkeypatch.setattr(catalogs, "train", train)
    return taught


@pytest.fixture
def dataset(site, shop, files_of):
    return site.dataset(files_of(shop / "baskets"))


def uses(site, id):
    found = site.read(catalogs_used, site.read(get_run, id))
    return [([run.name for run in runs], fit.catalog.name, fit.untrained, fit.changed) for runs, fit in found]


@pytest.mark.parametrize("recorded", [True, False], ids=["now", "by 0.2.0"])
def test_a_picture_that_gave_a_box_is_warned_of_and_never_held_out(
    site, shop, dataset, taught, tmp_path, recorded
):
    catalog, (*_, fair, last) = site.catalog(shop / "catalog" / FILE), site.items(dataset)
    add_reference(site.workspace, catalog, last.id, 0, None)
    if not recorded:
        site.correct(last, [Label(sku="Lime", bbox=(0, 0, 400, 300))])  # its box is then in the history alone
        (tmp_path / FILE).write_bytes(stored_catalog(site.workspace, catalog)[1])
        with closing(sqlite3.connect(tmp_path / FILE)) as db:
            db.execute("drop table origins")
        catalog = site.catalog(tmp_path / FILE)
    (counted,) = run_methods(site.workspace, "kim", dataset, ["foreground"], catalog, "plain")
    warnings = site.comparison(dataset, site.done(counted)).warnings
    assert any(
        each.startswith("plain: 1 of 4 test images overlap") and last.name in each for each in warnings
    )

    train_and_compare(site.workspace, "kim", dataset, catalog, [], dataset)
    trained = site.done(site.read(list_runs, "catalog")[0].id)
    kept_back = [
        each for each in site.items(dataset) if each.id not in site.read(get_summary, trained).trained_on
    ]
    assert kept_back == [fair]
    assert last.name in [each.name for each in taught] and fair.name not in [each.name for each in taught]


@pytest.mark.parametrize("hashed", [True, False], ids=["now", "by 0.2.0"])
def test_a_lossless_copy_of_a_references_picture_is_never_held_out(site, shop, files_of, dataset, hashed):
    catalog, files = site.catalog(shop / "catalog" / FILE), files_of(shop / "baskets")
    add_reference(site.workspace, catalog, (last := site.items(dataset)[-1]).id, 0, None)
    files[f"baskets/{last.name}"] = encode_png(decode_image(files[f"baskets/{last.name}"]).pixels)
    *_, fair, copy = site.items(copies := site.dataset(files))
    if not hashed:
        with site.workspace.writing() as db:
            copy.content.pixels = ""
            set_state(db, copy.id, copy.state)
    train_and_compare(site.workspace, "kim", copies, catalog, [], copies)
    learnt = site.read(get_summary, site.read(list_runs, "catalog")[0].id).trained_on
    assert [each.id for each in site.items(copies) if each.id not in learnt] == [fair.id]


def test_a_box_that_is_relabelled_and_added_again_leaves_the_sku_that_it_had(site, shop, dataset):
    catalog, image = site.catalog(shop / "catalog" / FILE), site.items(dataset)[0]
    before = len(site.items(catalog))
    for sku in "Lmie", "Lime":
        site.correct(image, [Label(sku=sku, bbox=image.content.labels[0].bbox)])
        told = add_reference(site.workspace, catalog, image.id, 0, None)
    assert "taken out of" in told and "Lmie" not in site.read(get_summary, catalog).skus
    assert [each.content.stem for each in site.items(catalog)[before:]] == ["Lime"]


def test_a_catalogs_file_is_taken_under_the_name_that_a_browser_gave_it(site, shop, tmp_path):
    catalog = site.catalog(shutil.copy(shop / "catalog" / FILE, tmp_path / "catalog (1).sqlite"))
    assert site.read(get_summary, catalog).skus == Catalog(shop / "catalog").index.skus
    (tmp_path / FILE).write_text("Not a database." * 20)
    with pytest.raises(InputError, match=r"^The catalog in the upload cannot be used"):
        site.catalog(tmp_path / FILE)


def test_training_gets_the_corrections_and_its_baseline_is_the_untrained_agent(site, shop, dataset, taught):
    *_, held, corrected = site.items(dataset)
    site.correct(corrected, [Label(sku="Lime", bbox=(0, 0, 400, 300))])
    catalog, outside = site.catalog(shop / "catalog" / FILE), site.predictions(dataset, {"old.json": []})
    comparison = train_and_compare(site.workspace, "kim", dataset, catalog, [outside], dataset)
    add_reference(site.workspace, catalog, held.id, 0, None)  # while the jobs wait
    for run in reversed(site.read(list_runs)[:4]):
        site.done(run.id)
    assert (taught[-1].name, taught[-1].products) == (corrected.name, (("Lime", (0, 0, 0.5, 0.5)),))
    assert [each.name for each in site.items(comparison)] == [held.name]
    summary = site.read(get_summary, comparison)
    before, old, after = summary.record["methods"]
    assert [each["name"] for each in (before, old, after)] == [
        "untrained agent",
        "old",
        "agent after training",
    ]
    assert before["conduct"]["seen_images"] == 0 and before["ap"] == after["ap"]
    assert f"agent after training: {catalogs.NO_GAIN}" in summary.warnings
    assert uses(site, comparison) == [
        (["untrained agent"], "shop", False, True),
        (["agent after training"], "shop, trained on baskets v2", False, False),
    ]


def test_a_trained_catalog_is_also_compared_without_its_training(site, shop, dataset, tmp_path):
    folder = shutil.copytree(shop / "catalog", tmp_path / "trained")
    fields = {"seed": 0, "steps": 1, "simulated_baskets": 1, "loss": 0, "seconds": 0, "device": "cpu"}
    record = Training(model="head", skus=[], labelled_pictures=[], references=["Mint/2.jpg"], **fields)
    Catalog(folder).keep_trained(record, bytes(8), b"", [])
    comparison = train_and_compare(site.workspace, "kim", dataset, site.catalog(folder / FILE), [], dataset)
    found = {}
    for id in site.read(get_run, comparison).settings.predictions[:2]:
        (tmp_path / FILE).write_bytes(site.workspace.blobs(id).get(site.read(get_summary, id).files[FILE]))
        copy = Catalog(tmp_path)
        found[site.read(get_run, id).name] = copy.shop_head is not None, "Mint/2.jpg" in copy.index.sources
    assert list(found.items()) == [
        ("untrained agent", (False, False)),
        ("agent before this training", (True, True)),
    ]


@pytest.mark.parametrize("consent", [True, False])
def test_a_trained_catalog_has_consent_only_if_the_pictures_that_taught_it_have(site, shop, dataset, consent):
    set_provenance(site.workspace, catalog := site.catalog(shop / "catalog" / FILE), Provenance(consent=True))
    set_provenance(site.workspace, dataset, Provenance(consent=consent))
    train_and_compare(site.workspace, "kim", dataset, catalog, [], dataset)
    trained, original = site.read(list_runs, "catalog")
    assert (trained.settings.consent, original.settings.consent) == (consent, True)


def test_training_is_refused_if_no_picture_is_left_to_compare_on(site, shop, files_of):
    truth = json.loads((shop / "baskets/truth.json").read_text())
    dataset = site.dataset({"truth.json": truth} | dict([*files_of(shop / "baskets").items()][:1]))
    catalog = site.catalog(shop / "catalog" / FILE)
    add_reference(site.workspace, catalog, site.items(dataset)[0].id, 0, None)
    with pytest.raises(InputError, match="none is left for a fair comparison"):
        train_and_compare(site.workspace, "kim", dataset, catalog, [], dataset)
    assert not any(run.active for run in site.read(list_runs))


def test_a_reference_that_was_stored_with_its_folders_is_shown_used_and_removed(site, shop, tmp_path):
    shutil.copy(shop / "catalog" / FILE, tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE)) as db, db:
        db.execute("update refs set source = '/home/kim/' || replace(source, '/', '-')")
    catalog = site.catalog(tmp_path / FILE)
    dataset = site.dataset({"a.jpg": (shop / "references/Mint/1.jpg").read_bytes()})
    (item,) = site.items(site.done(*run_methods(site.workspace, "kim", dataset, ["foreground"], catalog)))
    (role,) = item.content.pictures
    assert role.startswith("reference Mint-") and "kim" not in item.model_dump_json()
    (reference,) = (each for each in site.items(catalog) if each.name == "Mint-1.jpg")
    remove_reference(site.workspace, catalog, reference.id)
    (tmp_path / FILE).write_bytes(stored_catalog(site.workspace, catalog)[1])
    assert [each for each in Catalog(tmp_path).public_sources if "Mint" in each] == ["Mint-2.jpg"]


def test_a_catalog_is_enrolled_from_the_split_that_is_chosen(site, shop):
    files = {}
    for split, sku in (("train", "Mint"), ("valid", "Mango")):
        listed = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": sku}]}
        box = {"image_id": 1, "category_id": 1, "bbox": [40, 40, 400, 400]}
        files[f"Shop/{split}/_annotations.coco.json"] = json.dumps(listed | {"annotations": [box]}).encode()
        files[f"Shop/{split}/a.jpg"] = (shop / "references" / sku / "1.jpg").read_bytes()
    id = add_labelled(
        site.workspace, "catalog", Submission("kim", [(n, io.BytesIO(data)) for n, data in files.items()])
    )
    with pytest.raises(InputError, match="Name one of them"):
        site.done(id)
    with site.workspace.writing() as db:
        change_run(db, id, state="failed")
    read_split(site.workspace, "kim", id, site.read(get_summary, id).splits[1])
    assert site.read(get_summary, site.done(id)).skus == ["Mango"]


def test_outside_predictions_show_no_reference_that_could_be_another_catalogs(site, shop, dataset, tmp_path):
    product = Product(sku="Mint", score=0.9, bbox=(1, 1, 9, 9), reference="Mint/1.jpg")
    count = Count(file_name=site.items(dataset)[0].name, products=[product])
    sent = {"agent.json": Detections(method="agent", catalog_revision=1, skus=[], images=[count]).coco()}
    own = site.catalog(shutil.copy(shop / "catalog" / FILE, tmp_path / FILE))
    (mint,) = (each.content.pictures["thumb"] for each in site.items(own) if each.name == "Mint/1.jpg")
    assert site.items(site.predictions(dataset, sent))[0].content.pictures == {"reference Mint/1.jpg": mint}
    with closing(sqlite3.connect(tmp_path / FILE)) as db, db:
        db.execute("update refs set source = iif(source = 'Mango/1.jpg', 'Mint/1.jpg', id)")
    site.catalog(tmp_path / FILE)
    assert site.items(site.predictions(dataset, sent))[0].content.pictures == {}
