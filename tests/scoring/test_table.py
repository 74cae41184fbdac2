import pytest

from twicelook import evaluate

TEA, RICE = ("tea", 0, 0, 100, 100), ("rice", 110, 0, 100, 100)


@pytest.mark.parametrize(
    ("predictions", "errors"),
    [
        ([TEA, RICE], {}),
        ([TEA], {"missed": 1}),
        ([TEA, (*RICE, 0.4)], {"missed": 1}),
        ([TEA, ("oil", *RICE[1:])], {"wrong_sku": 1}),
        ([TEA, RICE, ("tea", 2, 2, 100, 100)], {"duplicate": 1}),
        ([TEA, RICE, ("oil", 2, 2, 100, 100, 0.99)], {"duplicate": 1}),
        ([TEA, ("rice", 160, 0, 100, 100)], {"badly_placed": 1}),
        ([("tea", 0, 0, 210, 100)], {"merged": 2}),
        ([TEA, RICE, ("tea", 0, 0, 210, 100)], {"duplicate": 1}),
        ([TEA, RICE, ("tea", 500, 500, 100, 100)], {"background": 1}),
    ],
)
def test_every_error_has_one_kind(scored, predictions, errors):
    (method,) = scored([[TEA, RICE]], [predictions]).methods
    assert {kind: count for kind, count in method.errors.items() if count} == errors


def test_a_box_that_passes_for_one_of_two_products_merged_the_other(scored):
    (method,) = scored([[TEA, ("tea", 100, 0, 90, 100)]], [[("tea", 0, 0, 190, 100)]]).methods
    assert (method.tp, method.fn_kinds["merged"], method.errors["merged"], method.errors["missed"]) == (
        1,
        1,
        1,
        0,
    )


def test_a_small_product_lying_on_a_found_one_is_simply_missed(scored):
    (method,) = scored([[TEA, ("oil", 10, 10, 30, 30)]], [[TEA]]).methods
    assert method.errors["missed"] == 1


def test_unknown_is_found_but_never_named_right():
    def file(name):
        box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 50, 50], "score": 0.9}
        return {"images": [{"id": 1}], "categories": [{"id": 1, "name": name}], "annotations": [box]}

    for truth in ("tea", "unknown"):
        result = evaluate(file(truth), {"m": file("Unknown")})
        (method,) = result.methods
        assert (method.found.recall, method.recall, method.sku_accuracy, result.warnings) == (1, 0, 0, [])
