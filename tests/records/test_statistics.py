import numpy as np
import pytest
from pytest import approx
from scipy import linalg, optimize, stats

from vxml_engine.records.report import statistics
from vxml_engine.records.report.paradise import Confusion, regress


def bounds(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 30, 31, 20_001])
def test_student_s_t(freedom):
    assert statistics.t_critical(freedom) == approx(stats.t.ppf(0.975, freedom))
    for t in (0, -0.3, 2, 9):
        assert statistics.t_tails(t, freedom) == approx(2 * stats.t.sf(abs(t), freedom), abs=1e-9)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 9), (9, 9), (3, 10), (4000, 9000)])
def test_wilson_s_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert bounds(statistics.proportion(hits / count, count)) == approx(tuple(expected))


def test_means_and_their_difference():
    new, old = np.random.default_rng(1).normal(3, [[1], [2]], (2, 400))
    assert bounds(statistics.mean(new)) == approx(tuple(stats.ttest_1samp(new, 0).confidence_interval()))
    welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    assert bounds(statistics.difference(statistics.mean(new), statistics.mean(old))) == approx(
        tuple(welch), abs=1e-3
    )


def test_the_regression_agrees_with_scipy():
    chance = np.random.default_rng(2)
    x = chance.normal(size=(3, 60))
    x[1] += x[0]
    y = 3 + x[0] - 0.4 * x[1] + chance.normal(size=60)
    fit = regress(y, dict(zip("abc", x, strict=True)))

    def line(x, intercept, *weights):
        return intercept + np.array(weights) @ x

    x, y = stats.zscore(x, axis=1), stats.zscore(y)
    design = np.c_[np.ones(60), x.T]
    weights, covariance = optimize.curve_fit(line, x, y, np.ones(4), jac=lambda x, *_: design)
    for ours, weight, error in zip(fit.weights, weights[1:], np.sqrt(np.diag(covariance))[1:], strict=True):
        assert bounds(ours.weight) == approx(stats.t.interval(0.95, 56, weight, error), abs=1e-5)
        assert ours.p == approx(2 * stats.t.sf(abs(weight / error), 56), abs=1e-5)
    assert fit.r_squared == approx(stats.pearsonr(line(x, *weights), y).statistic ** 2)
    held_out = [design[n] @ linalg.lstsq(np.delete(design, n, 0), np.delete(y, n))[0] for n in range(60)]
    assert fit.predicted_r_squared == approx(1 - np.mean((held_out - y) ** 2), abs=1e-5)


def test_the_regression_declines_or_leaves_out_what_the_data_cannot_tell():
    y, a, b, c, d = np.random.default_rng(3).normal(size=(5, 35))
    assert "has 29" in regress(np.where(np.arange(35) < 29, y, np.nan), {"a": a}).declined
    assert "need 40" in regress(y, {"a": a, "b": b, "c": c, "d": d}).declined
    assert "same scores" in regress(np.full(35, 5.0), {"a": a}).declined
    assert "varies" in regress(y, {"a": np.ones(35)}).declined
    fit = regress(y, {"a": a, "b": b, "sum": a + b, "rare": np.eye(35)[0]})
    assert fit.left_out == {"sum": "it follows from a, b", "rare": "it hardly varies"}


def test_kappa_takes_chance_from_the_values_wanted():
    confusion = Confusion()
    for n in range(40):
        if n == 29:
            assert "has 29" in confusion.kappa().declined
        wanted = {"from": "a" if n < 30 else "b", "to": "a"}
        confusion.add(wanted, wanted if n % 5 else {"to": "a"})
    kappa = confusion.kappa()
    chance = (30**2 + 10**2 + 40**2) / 80**2
    assert (kappa.agreement, kappa.chance) == approx((72 / 80, chance))
    assert kappa.kappa.low < kappa.kappa.value == approx((0.9 - chance) / (1 - chance))
