import pytest

from twicelook import verify_report, write_report

TEA, RICE, OIL = ("tea", 0, 0, 100, 100), ("rice", 200, 0, 100, 100), ("oil", 400, 0, 100, 100)
BASKET = [TEA, RICE, OIL]
PLANTED = {
    "wrong SKU": ([("oil", *TEA[1:]), RICE, OIL], "wrong_label", 0),
    "left out": ([TEA, OIL], "missing_label", 200),
    "spurious": ([*BASKET, ("tea", 700, 0, 100, 100)], "nothing_there", 700),
    "spurious, over a product": ([*BASKET, ("tea", 440, 30, 100, 100)], "nothing_there", 440),
    "spurious, within a product": ([*BASKET, ("tea", 420, 20, 40, 40)], "nothing_there", 420),
    "exact copy": ([*BASKET, TEA], "duplicate_label", 0),
    "loose copy": ([("tea", 15, 10, 100, 100), *BASKET], "duplicate_label", 15),
    "copy under another SKU": ([("oil", 202, 0, 100, 100), *BASKET], "duplicate_label", 202),
    "shifted a little": ([("tea", 25, 0, 100, 100), RICE, OIL], "misplaced_label", 25),
    "shifted far": ([("tea", 60, 20, 100, 100), RICE, OIL], "misplaced_label", 60),
    "too large": ([TEA, ("rice", 170, 0, 160, 160), OIL], "misplaced_label", 170),
}


def doubts(scores):
    return [(each.kind, each.index, each.bbox[0]) for each in scores.label_suspects]


@pytest.mark.parametrize("methods", [1, 2])
@pytest.mark.parametrize(("labels", "kind", "left"), PLANTED.values(), ids=PLANTED)
def test_each_kind_of_error_raises_one_doubt(scored, methods, labels, kind, left):
    assert doubts(scored([labels, *[BASKET] * 5], *[[BASKET] * 6] * methods)) == [(kind, 0, left)]


def test_one_methods_slip_is_no_doubt_where_another_bears_the_label_out(scored):
    slips = [[TEA, OIL], [("oil", *TEA[1:]), RICE, OIL], [*BASKET, ("tea", 700, 0, 100, 100)], *[BASKET] * 7]
    assert doubts(scored([BASKET] * 10, slips, [BASKET] * 10)) == []


def test_a_product_that_any_method_sees_is_there(scored):
    good, poor = [[TEA, OIL], *[BASKET] * 9], [[RICE], *[[]] * 9]
    assert doubts(scored([BASKET] * 10, good, good, poor)) == []


def test_a_sku_that_the_methods_never_find_is_their_fault(scored):
    assert doubts(scored([BASKET] * 10, *[[[TEA, RICE]] * 10] * 2)) == []


def test_a_poor_method_hides_no_doubt(scored):
    poor = [[], *[[TEA]] * 9]
    assert doubts(scored([[TEA, OIL], *[BASKET] * 9], [BASKET] * 10, poor)) == [("missing_label", 0, 200)]


def test_two_products_in_a_pile_are_no_duplicate_if_a_method_sees_both(scored):
    pile = [[*BASKET, ("tea", 8, 8, 100, 100)], *[BASKET] * 9]
    assert doubts(scored(pile, [BASKET] * 10, pile)) == []


def test_the_report_shows_every_kind_and_verifies(scored, tmp_path):
    truth = [labels for labels, _, _ in PLANTED.values()] + [BASKET] * 20
    (page,) = write_report(scored(truth, [BASKET] * len(truth)), tmp_path / "r.html")
    for words in (
        "on top of another label",
        "does not fit the product",
        "no method sees anything",
        "no label",
    ):
        assert words in page.read_text().partition('<h2 id="labels">')[2].partition("<details>")[0]
    assert verify_report(page).passed
