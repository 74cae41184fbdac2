import pytest

TRUTH = [[("tea", 100 + at, 300, 80, 120), ("rice", 400, 500 + at, 90, 60)] for at in range(5)]


def changed(change):
    return [[change(*box) for box in boxes] for boxes in TRUTH]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sku, *box: ({"tea": "rice", "rice": "oil"}[sku], *box), "shifted by one"),
        (lambda sku, *box: ({"tea": "rice", "rice": "tea"}[sku], *box), "another list"),
        (lambda sku, x, y, w, h: (sku, x, y, x + w, y + h), "corners (x1, y1, x2, y2)"),
        (lambda sku, x, y, w, h: (sku, x + w / 2, y + h / 2, w, h), "were the centre"),
        (lambda sku, x, y, w, h: (sku, y, 1000 - x - w, h, w), "EXIF"),
        (lambda sku, *box: (sku, *(value * 0.64 for value in box)), "640 pixels"),
        (lambda sku, x, y, w, h: (sku, 900, 20, w, h), "almost no box"),
        (lambda sku, x, y, w, h: (sku, x - 1, y - 1, w + 1, h + 1), "voc-1based"),
        (lambda *box: (*box, 87), "not from 0 to 1"),
        (lambda *box: (*box, 0.3), "no score reaches"),
    ],
)
def test_a_misread_file_gets_its_likely_cause(scored, change, cause):
    (warning,) = scored(TRUTH, changed(change)).warnings
    assert cause in warning


def test_a_merely_weak_method_gets_no_warning(scored):
    weak = [[boxes[0], ("oil", 700, 700, 50, 50), ("rice", 0, 0, 50, 50)] for boxes in TRUTH]
    assert scored(TRUTH, weak).warnings == []
