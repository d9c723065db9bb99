"""Where a model decides by something other than its score, the user is told, and the cure works."""

import numpy as np
import pytest
import statsmodels.api as sm
import xgboost
from catboost import CatBoostClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from test_models import BAND, FITTED, GOOD, REPAY, scores, xgboost_booster

import agency as ag

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def strict(final=None, threshold=0.8):
    return FixedThresholdClassifier(final or LogisticRegression(), threshold=threshold)


def strict_catboost():
    model = CatBoostClassifier(20, learning_rate=0.5, verbose=0, allow_writing_files=False)
    model.fit(FITTED, GOOD).set_probability_threshold(0.8)
    return model


STRICT = {
    "bare": lambda: strict().fit(FITTED, GOOD),
    "on a margin": lambda: strict(SVC()).fit(FITTED, GOOD),
    "in a Pipeline": lambda: make_pipeline(StandardScaler(), strict()).fit(FITTED, GOOD),
    "searched": lambda: GridSearchCV(strict(threshold=0.1), {"threshold": [0.8]}).fit(FITTED, GOOD),
    "frozen": lambda: FrozenEstimator(strict().fit(FITTED, GOOD)),
    "CatBoost": strict_catboost,
}


@pytest.mark.parametrize("kind", STRICT)
def test_a_moved_threshold_is_named_and_is_the_right_reach(kind):
    model = STRICT[kind]()
    with pytest.warns(UserWarning, match="threshold of 0.8,"):
        mdp = ag.from_table(FITTED, model, target=1, actions=[REPAY])
    advice = ag.advise(mdp, FITTED, 2, reach=0.8)
    approved = model.predict(ag.apply(mdp, FITTED, advice["plan"])) == 1
    assert approved.any() and approved.tolist() == advice["reached"].tolist()


def test_a_rivals_tuned_threshold_is_named():
    tuned = TunedThresholdClassifierCV(LogisticRegression()).fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, tuned.estimator_, target=1, actions=[REPAY])
    with pytest.warns(UserWarning, match=f"threshold of {tuned.best_threshold_:g}"):
        ag.audit(mdp, FITTED, 1, reach=0.5, models={"tuned": tuned}, lime_people=0)


@pytest.mark.parametrize(
    "model",
    [
        strict(threshold=0.5),
        strict(threshold="auto"),
        strict(SVC(), threshold=0.0),
        make_pipeline(VarianceThreshold(0.1), LogisticRegression()),
    ],
)
def test_the_usual_threshold_gets_no_warning(model):
    scores(FITTED, model.fit(FITTED, GOOD), target=1)


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda svc: make_pipeline(FrozenEstimator(svc))])
def test_one_against_one_is_refused_inside_a_wrapper(wrap):
    with pytest.raises(ValueError, match="no score for each label"):
        scores(FITTED, wrap(SVC(decision_function_shape="ovo").fit(FITTED, BAND)), target=2)


@pytest.mark.parametrize(
    "settings", [{"objective": "multi:softmax", "num_class": 2}, {"objective": "binary:hinge"}]
)
def test_a_booster_that_answers_with_labels_is_named(settings):
    with pytest.warns(UserWarning, match="answers with labels"):
        scores(FITTED, xgboost_booster(FITTED, **settings)[0])


def test_a_booster_that_stopped_early_can_be_cut_as_advised():
    model = xgboost.XGBClassifier(n_estimators=99, early_stopping_rounds=9, n_jobs=1)
    model.fit(FITTED[:60], GOOD[:60], eval_set=[(FITTED[60:], GOOD[60:])], verbose=False)
    booster, rounds = model.get_booster(), model.best_iteration + 1
    with pytest.warns(UserWarning, match=rf"booster\[:{rounds}\]"):
        scores(FITTED, booster)
    for cut, target in ((booster[:rounds], None), (model, 1)):
        truth = model.predict_proba(FITTED)[:, 1]
        np.testing.assert_allclose(scores(FITTED, cut, target=target), truth, rtol=1e-6)


@pytest.mark.parametrize("term", ["offset", "exposure"])
def test_an_offset_or_exposure_is_named(term):
    fit = sm.Poisson(BAND, FITTED, **{term: np.full(len(BAND), 2.0)}).fit(disp=0)
    for model in (fit, ag.BlackBox(fit.predict)):
        with pytest.warns(UserWarning, match=f"has an {term}"):
            ag.from_table(FITTED, model, actions=[REPAY])
