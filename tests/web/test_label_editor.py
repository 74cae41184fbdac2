"""The label editor loses no work, and the inspector says why a product was missed."""

import json

import pytest
from playwright.sync_api import expect

from twicelook.core.arrays import shrink
from twicelook.media import encode_jpeg

expect.set_options(timeout=60_000)
SIDE, CRATE = 400, [40, 40, 300, 300]


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--jobs", 1) as api:
        yield api


@pytest.fixture(scope="module")
def pictures(packshot):
    return {f"{name}.jpg": encode_jpeg(shrink(packshot(flavour=name), SIDE)) for name in "abc"}


@pytest.fixture(scope="module")
def truth(pictures):
    ids = 1, 7, 13
    return {
        "licenses": [{"id": 3, "name": "CC0"}],
        "images": [
            {"id": id, "file_name": name, "width": SIDE, "height": SIDE}
            for id, name in zip(ids, pictures, strict=True)
        ],
        "categories": [{"id": 5, "name": "Crate", "supercategory": "box"}],
        "annotations": [
            {"id": 10 * id, "image_id": id, "category_id": 5, "bbox": CRATE, "area": 45_000}
            | {"segmentation": [[40, 40, 340, 40, 40, 340]]}
            for id in ids
        ],
    }


@pytest.fixture
def dataset(api, pictures, truth):
    return api.finished(api.upload("datasets", pictures | {"instances.json": json.dumps(truth)}))


def open_editor(api, page, dataset, at=0):
    page.goto(f"{api.address}/items/{api.items(dataset)[at]['id']}")
    page.keyboard.press("e")
    expect(page.locator("#board img")).to_have_js_property("naturalWidth", SIDE)


def drag(page, *points):
    """Through points in the picture's own pixels."""
    board = page.locator("#board svg").bounding_box()
    for at, (x, y) in enumerate(points):
        page.mouse.move(board["x"] + x * board["width"] / SIDE, board["y"] + y * board["height"] / SIDE)
        if at == 0:
            page.mouse.down()
    page.mouse.up()


def boxes(page):
    sides = "all => all.map(box => ['x', 'y', 'width', 'height'].map(side => +box.getAttribute(side)))"
    return page.locator("#board .box").evaluate_all(sides)


def save(page):
    page.locator("#save").click()
    expect(page.locator("#toast")).to_contain_text("new version")


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    return json.loads(download.value.path().read_text())


def test_escape_and_next_discard_nothing_without_asking(api, browser, dataset):
    page, asked = browser.new_page(), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    open_editor(api, page, dataset)
    page.keyboard.press("n")
    page.keyboard.type("Mint")
    page.keyboard.press("Escape")
    expect(page.get_by_label("SKU of box 2")).not_to_be_focused()
    assert asked == []
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Next").click()
    assert asked == ["Discard the boxes that you have not saved?"] * 2
    save(page)
    assert [each["sku"] for each in api.items(dataset)[0]["content"]["labels"]] == ["Crate", "Mint"]
    page.close()


def test_boxes_are_drawn_inside_others_stay_on_the_picture_and_can_be_taken_back(api, page, dataset, truth):
    open_editor(api, page, dataset, 1)
    drag(page, (100, 100), (200, 200))
    page.keyboard.type("Sea Salt")
    drag(page, (120, 120), (160, 160))
    assert boxes(page) == [CRATE, [100, 100, 100, 100], [120, 120, 40, 40]]
    page.keyboard.press("Control+z")
    expect(page.get_by_label("SKU of box 2")).to_have_value("Sea Salt")
    assert len(boxes(page)) == 2
    page.keyboard.press("Control+Shift+z")
    page.get_by_label("Delete box 3").click()
    drag(page, (150, 150))
    drag(page, (150, 150), (160, 170))
    drag(page, (340, 100), (390, 100))
    for key in ["ArrowRight"] * 8 + ["Shift+ArrowRight"] * 3:
        page.keyboard.press(key)
    assert boxes(page) == [[100, 40, 300, 300], [110, 120, 100, 100]]
    save(page)

    page.goto(f"{api.address}/runs/{dataset['id']}")
    first, second, third = truth["annotations"]
    second = second | {"bbox": [100, 40, 300, 300], "segmentation": [[100, 40, 400, 40, 100, 340]]}
    whole, corrections = downloaded(page, "Labels as COCO"), downloaded(page, "Corrections")
    added, categories = whole["annotations"][-1], [*truth["categories"], {"id": 6, "name": "Sea Salt"}]
    assert whole == truth | {"annotations": [first, second, third, added], "categories": categories}
    assert corrections == whole | {"images": truth["images"][1:2], "annotations": [second, added]}

    open_editor(api, page, dataset, 2)
    assert page.locator("#skus option").evaluate_all("all => all.map(each => each.value)") == [
        "Crate",
        "Sea Salt",
    ]
    page.get_by_label("SKU of box 1").fill("sea salt")
    save(page)
    expect(page.locator(".mark.label:visible")).to_have_text("Sea Salt")


def test_a_miss_says_why(api, page, dataset):
    results = [
        {"image_id": 1, "category_id": 5, "bbox": CRATE, "score": 0.31},
        {"image_id": 7, "category_id": 5, "bbox": [40, 40, 300, 126], "score": 0.9},
    ]
    sent = api.finished(api.upload(f"datasets/{dataset['id']}/predictions", {"r.json": json.dumps(results)}))
    page.goto(f"{api.address}/items/{api.items(sent)[0]['id']}")
    expect(page.locator(".panel")).to_contain_text("found at 0.31, below the threshold of 0.50")
    page.get_by_label("Confidence").fill("0.3")
    expect(page.locator(".panel")).not_to_contain_text("below the threshold")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".panel")).to_contain_text("overlap 0.42, where 0.50 is needed")


def test_pictures_that_nobody_labelled_are_not_empty_baskets(api, page, pictures):
    dataset = api.finished(api.upload("datasets", pictures))
    open_editor(api, page, dataset)
    drag(page, (40, 40), (340, 340))
    page.keyboard.type("Crate")
    save(page)
    results = [{"image_id": name, "category_id": 1, "bbox": CRATE, "score": 0.9} for name in pictures]
    api.finished(api.upload(f"datasets/{dataset['id']}/predictions", {"r.json": json.dumps(results)}))
    page.goto(f"{api.address}/runs/{dataset['id']}")
    expect(page.locator(".shot > .muted")).to_have_text(["1 label", "not labelled", "not labelled"])
    page.get_by_label("Compare r").check()
    page.get_by_role("button", name="Compare the ticked ones").click()
    expect(page.locator("#scores td a").first).to_have_text("1.000")
    expect(page.locator(".note").first).to_contain_text("2 of the 3 images are not labelled")


def test_a_corrected_box_joins_the_catalog_and_the_labels_go_to_training(api, browser, pictures, truth, shop):
    tight = [each | {"bbox": [136, 25, 128, 350]} for each in truth["annotations"]]  # a loose box is refused
    labels = json.dumps(truth | {"annotations": tight})
    dataset = api.finished(api.upload("datasets", pictures | {"instances.json": labels}))
    file = {"catalog.sqlite": (shop / "catalog/catalog.sqlite").read_bytes()}
    catalog, page = api.finished(api.upload("catalogs", file, name="shop", consent="on")), browser.new_page()
    page.on("dialog", lambda dialog: dialog.accept())

    def skus():
        return api.get(f"/api/runs/{catalog['id']}/summary").json()["skus"]

    open_editor(api, page, dataset)
    page.get_by_label("SKU of box 1").fill("Bottle")
    save(page)
    page.wait_for_load_state()
    page.get_by_label("Add box 1 to the catalog").click()
    expect(page.locator("#toast")).to_contain_text("Bottle was added to shop.")
    assert "Bottle" in skus() and not api.get(f"/api/runs/{catalog['id']}").json()["settings"]["consent"]

    page.get_by_role("button", name="Train and compare").click()
    expect(page.locator("h1")).to_have_text("untrained agent against agent after training")
    queued = api.get("/api/runs").json()[:4]
    for run in queued:
        api.post(f"/api/runs/{run['id']}/cancel")
    assert (queued[2]["name"], queued[1]["settings"]["catalog"]) == (
        "shop, trained on Dataset v2",
        queued[2]["id"],
    )

    page.goto(f"{api.address}/runs/{catalog['id']}")
    page.get_by_label("Remove a at 136,25,128,350").click()
    expect(page.locator("#toast")).to_contain_text("was removed")
    assert "Bottle" not in skus() and len(api.items(catalog)) == catalog["total"]
    page.close()


def test_a_split_is_chosen_and_predictions_are_named_and_compared_from_the_oldest(api, page, packshot):
    box, files = {"image_id": 1, "category_id": 1, "bbox": [20, 20, 100, 100]}, {}
    for split in ("train", "valid", "test"):
        listed = {
            "images": [{"id": 1, "file_name": f"{split}.jpg"}],
            "categories": [{"id": 1, "name": "Mint"}],
        }
        files[f"Shop/{split}/_annotations.coco.json"] = json.dumps(listed | {"annotations": [box]})
        files[f"Shop/{split}/{split}.jpg"] = encode_jpeg(packshot()[::4, ::4])
    run = api.finished(api.upload("datasets", files), "failed")
    page.goto(address := f"{api.address}/runs/{run['id']}")
    page.get_by_label("several sets of labels").select_option("valid/_annotations.coco.json")
    page.get_by_role("button", name="Read this one").click()
    expect(page.locator(".shot b")).to_have_text(["valid.jpg"])
    page.get_by_label("You can add another").select_option("test/_annotations.coco.json")
    page.get_by_role("button", name="Read this one").click()
    expect(page.locator(".shot b")).to_have_text(["test.jpg"])

    for found in ([], [box | {"score": 0.9}]):
        page.goto(address)
        page.get_by_text("Add another model's predictions", exact=True).click()
        page.get_by_placeholder("The file's own").fill("nightly")
        file = {"name": "out.json", "mimeType": "application/json", "buffer": json.dumps(found).encode()}
        page.get_by_label("Choose files").set_input_files(file)
        expect(page.locator("h1")).to_have_text("nightly")
    page.goto(address)
    expect(page.locator("[data-active]")).to_have_count(0)
    for tick in page.get_by_label("Compare nightly").all():
        tick.check()
    page.get_by_role("button", name="Compare the ticked ones").click()
    expect(page.locator("#scores tbody tr > td:nth-of-type(3) a")).to_have_text(["0.000", "1.000"])
    expect(page.locator("h1")).to_have_text("nightly against nightly (2)")
    expect(page.locator("#scores time")).to_have_count(2)
