import re

import lightgbm
import numpy as np
import pytest

from darkwake.detectors.trees import Boosted

OBJECTIVES = {
    "regression": {"num_leaves": 300, "min_data_in_leaf": 2},
    "poisson": {"extra_trees": True},
    "binary": {},
    "multiclass": {"num_class": 3},
}


def table(rows, seed):
    """The first column is never missing, and in the second being so is all that tells."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5)).round(2)
    x[:, 1:][rng.random((rows, 4)) < 0.2] = np.nan
    return x, np.digitize(x[:, 0] * np.nan_to_num(x[:, 2]) + np.isnan(x[:, 1]) + rng.normal(0, 0.3, rows), [0, 1])


def fitted(objective, x, y, rounds=8, **more):
    settings = {"objective": objective, "verbose": -1, "num_threads": 1} | OBJECTIVES[objective] | more
    return lightgbm.train(settings, lightgbm.Dataset(x, y, params=settings), rounds)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_model_predicts_what_lightgbm_does_with_missing_values_too(objective, kind):
    x, y = table(1500, 0)
    booster, new = fitted(objective, x.astype(kind), y), table(1100, 1)[0].astype(kind)
    new[::7, 0] = np.nan
    model = Boosted.read(booster.model_to_string())
    np.testing.assert_array_equal(model.scores(new).T.squeeze(), booster.predict(new, raw_score=True, num_threads=1))
    np.testing.assert_allclose(model.predict(new), booster.predict(new, num_threads=1), rtol=1e-12)
    assert len(model.predict(new[:0])) == 0


def test_a_tree_that_never_forks_gives_its_one_value():
    x, y = table(30, 0)
    model = Boosted.read(fitted("regression", x, y, min_data_in_leaf=20).model_to_string())
    assert model.predict(x) == pytest.approx(y.mean())


def test_any_changed_index_is_refused_or_leads_to_a_leaf():
    x, y = table(400, 0)
    text, refused = fitted("multiclass", x, y, 1, num_leaves=4).model_to_string(), 0
    lines = re.finditer(r"^(num_leaves|split_feature|decision_type|\w+_child|max_f\w+|num_tree\w+)=.*", text, re.M)
    numbers = [number for line in lines for number in re.compile(r"-?\d+").finditer(text, *line.span())]
    for number in numbers:
        for wrong in ("-2147483649", "-5", "0", "2", "5", "4294967297", "9" * 30, "", "x"):
            try:
                chances = Boosted.read(text[: number.start()] + wrong + text[number.end() :]).predict(x)
            except (ValueError, OverflowError):
                refused += 1
            else:
                assert len(wrong) in (1, 2) or text.rfind("\ndecision", 0, number.start()) == text.rfind(
                    "\n", 0, number.start()
                )
                assert chances.sum(axis=1) == pytest.approx(1)
    assert refused > 6 * len(numbers) > 100
