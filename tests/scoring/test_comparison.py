import numpy as np
import pytest

from twicelook import TwicelookError
from twicelook.scoring.average_precision import Ranking
from twicelook.scoring.bootstrap import draw_groups, resample, variance


def baskets(seed, count):
    random = np.random.default_rng(seed)
    return [
        [(random.choice(["tea", "rice", "oil"]), *random.uniform(0, 800, 2), 90, 90) for _ in range(3)]
        for _ in range(count)
    ]


def noisy(truth, seed, misses):
    random = np.random.default_rng(seed)
    return [
        [
            (sku, *(box + random.normal(0, 7, 4)), random.uniform(0.4, 1))
            for sku, *box in boxes
            for _ in range(random.choice([0, 1, 2], p=[misses, 0.9 - misses, 0.1]))
        ]
        for boxes in truth
    ]


TRUTH = baskets(0, 40)
GOOD, POOR = noisy(TRUTH, 1, 0.02), noisy(TRUTH, 2, 0.5)


def test_weighting_images_equals_scoring_them_as_often_as_they_were_drawn(scored):
    (table,) = scored(TRUTH, GOOD).evidence.tables
    draws = draw_groups(len(TRUTH), 5, seed=0)
    resampled = resample(table, Ranking.of(table.matches), np.arange(len(TRUTH)), draws)
    for column, times in list(enumerate(draws.T))[-8:]:
        drawn = np.repeat(np.arange(len(TRUTH)), times)
        (method,) = scored([TRUTH[at] for at in drawn], [GOOD[at] for at in drawn], resamples=0).methods
        for metric, values in resampled.items():
            # COCO's recall levels are floats a hair off the hundredths that the resampling uses.
            assert values.values[column] == pytest.approx(
                getattr(method, metric), abs=1e-3 * (metric == "ap")
            )


@pytest.mark.parametrize("groups", [12, 3000])
def test_the_variance_of_a_mean_is_the_textbook_one(groups):
    values, draws = np.random.default_rng(0).normal(size=groups), draw_groups(groups, 1000, seed=0)
    means = values @ draws / draws.sum(axis=0)
    assert variance(means, groups) == pytest.approx(values.var(ddof=1) / groups, rel=0.2)


def test_a_clear_gap_has_a_winner_and_reasons(scored):
    result = scored(TRUTH, POOR, GOOD)
    ap = result.comparisons[0]
    assert (ap.metric, ap.winner, ap.difference) == ("ap", "b", result.methods[1].ap - result.methods[0].ap)
    assert 0 < ap.low < ap.difference < ap.high
    assert result.verdicts[0].summary.startswith("b beats a")
    assert any("missed" in reason for reason in result.verdicts[0].reasons)


def test_a_method_does_not_beat_itself(scored):
    result = scored(TRUTH, GOOD, GOOD)
    assert all(each.winner is None and each.low <= 0 <= each.high for each in result.comparisons)
    assert result.verdicts[0].summary.startswith("No clear winner")


@pytest.mark.parametrize(("lucky", "winner", "p"), [(4, None, 0.125), (7, "b", 2 / 2**7)])
def test_a_few_lucky_baskets_do_not_decide(scored, lucky, winner, p):
    result = scored(TRUTH, [[]] * lucky + TRUTH[lucky:], TRUTH, decide_by="cacc")
    assert (result.verdicts[0].winner, result.verdicts[0].mcnemar.p) == (winner, pytest.approx(p))


def test_a_perfect_score_still_has_an_interval(scored):
    interval = scored(TRUTH, TRUTH).methods[0].intervals["cacc"]
    assert (interval.low, interval.high) == (pytest.approx(0.91, abs=0.01), 1)


def test_every_pair_is_compared_and_the_seed_fixes_the_result(scored):
    result = scored(TRUTH, POOR, GOOD, TRUTH, resamples=50)
    assert [(each.a, each.b) for each in result.verdicts] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert result.comparisons == scored(TRUTH, POOR, GOOD, TRUTH, resamples=50).comparisons
    assert result.comparisons != scored(TRUTH, POOR, GOOD, TRUTH, resamples=50, seed=1).comparisons


def repeated(images, times=5):
    return [boxes for boxes in images for _ in range(times)]


def width(result):
    return result.comparisons[0].high - result.comparisons[0].low


def test_repeating_every_image_adds_no_certainty(scored):
    once, fivefold = scored(TRUTH, POOR, GOOD), [repeated(each) for each in (TRUTH, POOR, GOOD)]
    grouped = scored(*fivefold, fields={"basket": repeated(range(40))}, group_by="basket")
    assert width(grouped) == pytest.approx(width(once), rel=0.15)
    assert grouped.verdicts[0].mcnemar == once.verdicts[0].mcnemar
    assert width(scored(*fivefold, group_by="image")) < width(once) * 0.6


def test_frames_of_one_clip_are_resampled_in_runs(scored):
    frames = repeated(TRUTH)
    assert scored(frames, frames, resamples=0).resampling.unit == "runs"
    assert scored(TRUTH, TRUTH, resamples=0).resampling.unit == "images"
    assert scored(TRUTH, TRUTH, resamples=0, group_by="^00").resampling.unit == "runs"


def test_too_few_groups_give_no_interval_and_say_so(scored):
    result = scored(TRUTH, POOR, GOOD, group_by=r"^(\d{3})")
    assert all(each.low is each.high is each.winner is None for each in result.comparisons)
    assert "Too few groups" in result.verdicts[0].summary
    assert result.methods[0].intervals == {}


def test_gates(scored):
    assert scored(TRUTH, TRUTH, fail_under={"ap": 1}).passed
    assert not scored(TRUTH, POOR, fail_under={"recall": 0.9}).passed
    assert scored(TRUTH, POOR, GOOD, fail_on_regression=True, fail_under={"recall": 0.6}).passed
    assert not scored(TRUTH, GOOD, POOR, fail_on_regression=True).passed


def test_a_slight_drop_passes_the_gate_only_if_an_interval_excuses_it(scored):
    slightly_worse = [[], *TRUTH[1:]]
    assert scored(TRUTH, TRUTH, slightly_worse, fail_on_regression=True).passed
    assert not scored(TRUTH, TRUTH, slightly_worse, fail_on_regression=True, resamples=0).passed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group_by": "clip"}, "not a field"),
        ({"group_by": "("}, "nor a regular expression"),
        ({"iou": 50}, "--iou cannot be 50"),
        ({"conf": float("nan")}, "--conf"),
        ({"resamples": 10**9}, "--resamples"),
        ({"fail_under": {"acd": 0.5}}, "cannot gate"),
        ({"fail_under": {"ap": 50}}, "from 0 to 1"),
        ({"fail_on_regression": True}, "baseline"),
    ],
)
def test_a_senseless_option_is_refused(scored, options, cause):
    with pytest.raises(TwicelookError, match=cause):
        scored(TRUTH, GOOD, **options)
