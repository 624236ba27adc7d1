"""Extracting scatter from repeats, and holding repeats out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.training.noise_repeats import Repeats


def unit_scatter(sizes, lines):
    rng = np.random.default_rng(0)
    groups = [rng.normal(20 * rng.standard_normal(lines), 1, (size, lines)) for size in sizes]
    return Repeats.of(np.arange(1, lines + 1), groups)


@pytest.mark.parametrize("count", [2, 3, 10])
def test_scatter_has_its_true_variance_however_few_the_repeats(count):
    assert unit_scatter([count] * 4, 5000).scatter_db().var() == pytest.approx(1, rel=0.03)


def test_held_out_scatter_has_its_true_variance_and_is_independent_of_the_rest():
    held = np.array([True, False, False])

    scatter = unit_scatter([3], 20_000).scatter_around(held)

    assert scatter.var(axis=1) == pytest.approx([1, 1, 1], rel=0.03)
    assert abs(np.corrcoef(scatter)[0, 1]) < 0.03


@given(st.lists(st.integers(2, 12), min_size=1, max_size=6).filter(lambda sizes: sizes != [2]))
def test_folds_hold_each_row_once_and_leave_scatter_to_learn_from(sizes):
    repeats = unit_scatter(sizes, 8)

    folds = repeats.folds(np.random.default_rng(0))

    assert np.all(np.sum(folds, axis=0) == 1)
    for held in folds:
        assert np.unique(repeats.group[~held], return_counts=True)[1].min() >= 2
