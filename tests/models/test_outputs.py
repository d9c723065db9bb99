"""One of several outputs is a score only if it is what the model decides by."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.special
import torch
import xgboost
from cures import cures

import agency as ag

SAVE = [ag.Action("save", add={"savings": 1})]
SAVERS = pd.DataFrame({"savings": np.arange(60.0)})
PERSON, COLUMNS = SAVERS.head(1), ["savings"]


def two_logits():
    """The second class wins above savings of 4, but its logit passes 0.5 above savings of 1."""
    network = torch.nn.Linear(1, 2)
    network.weight.data = torch.tensor([[-0.5], [0.5]])
    network.bias.data = torch.tensor([4.0, 0.0])
    return network


def advise(model, target=None, people=PERSON, budget=8, **options):
    mdp = ag.from_table(SAVERS, model, target=target, features=COLUMNS, actions=SAVE)
    return ag.advise(mdp, people, budget, **options)


@pytest.mark.parametrize("policy", [None, ag.Gradient()])
def test_logits_raise_an_error_and_both_cures_work(policy):
    with pytest.raises(ValueError, match="logits.*Softmax") as error:
        advise(two_logits(), 1, reach=0.5, policy=policy)
    softmax, regression = cures(error, model=two_logits(), columns=COLUMNS)
    assert advise(softmax, 1, reach=0.5, policy=policy)["cost"].item() == 5
    assert advise(regression, policy=policy)["after"].item() == 4


def test_log_probabilities_are_scores():
    network = torch.nn.Sequential(two_logits(), torch.nn.LogSoftmax(dim=1))
    advice = advise(network, 1, reach=np.log(0.6))
    assert advice["cost"].item() == 5
    assert advice["after"].item() == pytest.approx(np.log(scipy.special.expit(1)))


def test_logits_between_zero_and_one_are_not_taken_for_probabilities():
    with pytest.raises(ValueError, match="logits"):
        advise(torch.nn.Sequential(two_logits(), torch.nn.Sigmoid()), 1)


def test_a_booster_that_gives_margins():
    def objective(margins, data):
        errors = scipy.special.softmax(margins, axis=1) - np.eye(3)[data.get_label().astype(int)]
        return errors, np.ones_like(errors)

    settings = {"objective": objective, "num_class": 3, "verbose": -1, "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(SAVERS, np.arange(60) // 20), 3)
    with pytest.raises(ValueError, match="margins") as error:
        advise(model, 2)
    softmax, _ = cures(error, model=model, columns=COLUMNS)
    truth = scipy.special.softmax(model.predict(SAVERS), axis=1)[:, 2]
    np.testing.assert_allclose(advise(softmax, people=SAVERS, budget=0)["before"], truth)


def test_a_booster_for_a_regression_with_two_outputs():
    data = xgboost.DMatrix(SAVERS, SAVERS.to_numpy() * [1, -2])
    model = xgboost.train({"nthread": 1}, data, 3)
    with pytest.raises(ValueError, match="regression") as error:
        advise(model, 1)
    _, regression = cures(error, model=model, columns=COLUMNS)
    before = advise(regression, people=SAVERS, budget=0)["before"]
    np.testing.assert_allclose(before, model.predict(data)[:, 1])
