import pytest

from twicelook import evaluate

SKUS = ["tea", "rice", "oil"]


def coco(images, **attributes):
    """A truth file from a list of (SKU, x, y, width, height) for each image."""
    return {
        "images": [
            {"id": at, "file_name": f"{at:04d}.jpg", "width": 1000, "height": 1000}
            | {name: values[at] for name, values in attributes.items()}
            for at in range(len(images))
        ],
        "categories": [{"id": at, "name": name} for at, name in enumerate(SKUS, 1)],
        "annotations": results(images),
    }


def results(images):
    """The same, as a result list; a sixth value is the score."""
    return [
        {"image_id": at, "category_id": SKUS.index(sku) + 1, "bbox": values[:4], "score": (*values, 0.9)[4]}
        for at, boxes in enumerate(images)
        for sku, *values in boxes
    ]


@pytest.fixture
def scored():
    """Evaluates methods, named a, b, c, that are written as lists of boxes for each image."""

    def run(truth, *methods, fields=None, **options):
        named = {name: results(method) for name, method in zip("abc", methods, strict=False)}
        return evaluate(coco(truth, **(fields or {})), named, **options)

    return run
