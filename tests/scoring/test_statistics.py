import pytest
from scipy.stats import binomtest

from twicelook.scoring.statistics import mcnemar_p, wilson_interval


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (24, 24), (500, 1000)])
def test_wilson_interval_agrees_with_scipy(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("only_a", "only_b"), [(0, 6), (9, 2), (40, 41), (5, 5)])
def test_mcnemar_is_the_exact_binomial_test_on_disagreements(only_a, only_b):
    assert mcnemar_p(only_a, only_b) == pytest.approx(binomtest(only_a, only_a + only_b).pvalue)


def test_no_evidence_says_nothing():
    assert wilson_interval(0, 0) == (0, 1)
    assert mcnemar_p(0, 0) == 1
