"""Where a model decides by something other than its score, the error's cure works."""

import re

import catboost
import numpy as np
import pytest
import statsmodels.api as sm
import xgboost
from catboost import CatBoostClassifier
from sklearn.base import clone
from sklearn.ensemble import IsolationForest, VotingClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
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
def test_a_reach_that_is_laxer_than_a_moved_threshold_is_an_error(kind):
    model = STRICT[kind]()
    mdp = ag.from_table(FITTED, model, target=1, actions=[REPAY])
    for call in (ag.advise, ag.alternatives, ag.audit):
        with pytest.raises(ValueError, match="predict rejects.*as good as 0.7[89]"):
            call(mdp, FITTED, 2, reach=0.5)
    with pytest.raises(ValueError, match="predict rejects"):
        ag.assess(mdp, FITTED, [["repay"]] * len(FITTED), reach=0.5)
    with pytest.raises(ValueError, match="predict rejects"):
        ag.compare(mdp, FITTED, {"greedy": ag.Greedy()}, [2], reach=0.5, n_jobs=2)
    advice = ag.advise(mdp, FITTED, 2, reach=0.8)
    approved = model.predict(ag.apply(mdp, FITTED, advice["plan"])) == 1
    assert approved.any() and approved.tolist() == advice["reached"].tolist()


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize(
    ("model", "own"),
    [
        (strict(threshold=0.7), 0.3),
        (strict(SVC(), threshold=0.7), -0.7),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.7, pos_label=0), 0.7),
    ],
)
def test_the_threshold_is_that_of_the_wanted_label(model, own, maximize):
    model.fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, model, target=0, actions=[REPAY], maximize=maximize)
    past = ag.advise(mdp, FITTED, 0, reach=own)["reached"]
    assert past.tolist() == ((model.predict(FITTED) == 0) == maximize).tolist()
    with pytest.raises(ValueError, match="predict rejects") as error:
        ag.advise(mdp, FITTED, 0, reach=own - 0.25 if maximize else own + 0.25)
    best_rejected = float(re.search(r"as good as (\S+)\. ", str(error.value))[1])
    assert ag.advise(mdp, FITTED, 0, reach=best_rejected)["reached"].equals(past)


def test_a_threshold_on_the_margin_is_not_held_against_probabilities():
    model = strict().set_params(response_method="decision_function").fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, model, target=1, actions=[REPAY])
    with pytest.raises(ValueError, match="predict rejects"):
        ag.advise(mdp, FITTED, 0, reach=0.5)
    past = ag.advise(mdp, FITTED, 0, reach=1 / (1 + np.exp(-0.8)))["reached"]
    assert past.tolist() == (model.predict(FITTED) == 1).tolist()


class Vetoing(LogisticRegression):
    """No threshold describes its rule."""

    def predict(self, rows):
        return np.where(rows["years"] < -1, 0, super().predict(rows))


def test_a_veto_inside_predict_is_seen_whoever_else_is_advised():
    model = Vetoing().fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, model, target=1, actions=[REPAY])
    with pytest.raises(ValueError, match="predict rejects"):
        ag.advise(mdp, FITTED.nsmallest(1, "years"), 9, reach=0.9)
    assert ag.advise(mdp, FITTED.nlargest(9, "years"), 9, reach=0.9)["reached"].all()


def test_a_lax_rule_shows_in_the_table_though_not_in_one_persons_plan():
    model = strict(threshold=0.2).fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, model, target=1, actions=[REPAY])
    person = FITTED[abs(model.predict_proba(FITTED)[:, 1] - 0.15) < 0.04].head(1)
    with pytest.raises(ValueError, match="predict rejects"):
        ag.advise(mdp, person, 0, reach=0.1)


@pytest.mark.parametrize("outcome", [GOOD == 1, 1.0 * GOOD, np.where(GOOD, "yes", "no"), BAND])
@pytest.mark.parametrize(
    "model",
    [KNeighborsClassifier(4), CatBoostClassifier(9, verbose=0, allow_writing_files=False)],
    ids=["with ties", "CatBoost"],
)
def test_a_plain_classifier_takes_any_cut_off_whatever_its_labels(model, outcome):
    model = clone(model).fit(FITTED, outcome)
    mdp = ag.from_table(FITTED, model, target=model.classes_[-1], actions=[REPAY])
    assert ag.advise(mdp, FITTED, 3, reach=0.2)["reached"].any()


@pytest.mark.parametrize("as_mdp", [False, True])
@pytest.mark.parametrize("threshold", [0.2, 0.8])
def test_a_rival_is_judged_by_its_own_threshold(threshold, as_mdp):
    rival = strict(threshold=threshold).fit(FITTED, GOOD)
    mdp, own = (
        ag.from_table(FITTED, model, target=1, actions=[REPAY])
        for model in (rival.estimator_, rival)
    )
    report = ag.audit(mdp, FITTED, 2, reach=0.5, models={"it": own if as_mdp else rival})
    ways = report.plans.query("verdict == 'can get past'")["cheapest plan"]
    people = FITTED.loc[ways.index]
    before, after = rival.predict(people), rival.predict(ag.apply(mdp, people, ways))
    lost = (rival.predict(FITTED) == 0) & (report.plans["verdict"] == "already past")
    counts = [before.sum(), after[before == 0].sum(), lost.sum()]
    assert report.checks["plans"].tolist()[1:] == counts


@pytest.mark.parametrize(
    "model",
    [
        strict(threshold=0.5),
        strict(threshold="auto"),
        strict(SVC(), threshold=0.0),
        make_pipeline(VarianceThreshold(0.1), LogisticRegression()),
        VotingClassifier([("a", strict()), ("b", strict())], voting="soft"),
    ],
)
def test_the_usual_threshold_allows_any_reach(model):
    mdp = ag.from_table(FITTED, model.fit(FITTED, GOOD), target=1, actions=[REPAY])
    advice = ag.advise(mdp, FITTED, 0, reach=-0.5)
    assert advice["reached"].any() and advice["reached"].equals(advice["before"] > -0.5)


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda svc: make_pipeline(FrozenEstimator(svc))])
def test_one_against_one_is_an_error_inside_a_wrapper(wrap):
    with pytest.raises(ValueError, match="no score for each label"):
        scores(FITTED, wrap(SVC(decision_function_shape="ovo").fit(FITTED, BAND)), target=2)


@pytest.mark.parametrize(
    "settings", [{"objective": "multi:softmax", "num_class": 2}, {"objective": "binary:hinge"}]
)
def test_a_booster_that_answers_with_labels_is_an_error(settings):
    with pytest.raises(ValueError, match="answers with labels"):
        scores(FITTED, xgboost_booster(FITTED, **settings)[0])


def test_a_booster_that_stopped_early_can_be_cut_as_advised():
    model = xgboost.XGBClassifier(n_estimators=99, early_stopping_rounds=9, n_jobs=1)
    model.fit(FITTED[:60], GOOD[:60], eval_set=[(FITTED[60:], GOOD[60:])], verbose=False)
    booster, rounds = model.get_booster(), model.best_iteration + 1
    with pytest.raises(ValueError, match=rf"booster\[:{rounds}\]"):
        scores(FITTED, booster)
    everything = booster.predict(xgboost.DMatrix(FITTED))
    np.testing.assert_allclose(scores(FITTED, booster[: booster.num_boosted_rounds()]), everything)
    for cut, target in ((booster[:rounds], None), (model, 1)):
        truth = model.predict_proba(FITTED)[:, 1]
        np.testing.assert_allclose(scores(FITTED, cut, target=target), truth, rtol=1e-6)


@pytest.mark.parametrize("term", ["offset", "exposure"])
def test_an_offset_or_exposure_is_an_error(term):
    fit = sm.Poisson(BAND, FITTED, **{term: np.full(len(BAND), 2.0)}).fit(disp=0)
    for model in (fit, ag.BlackBox(fit.predict)):
        with pytest.raises(ValueError, match=f"has an {term}"):
            ag.from_table(FITTED, model, actions=[REPAY])


class Loaded:
    """It shows only a `predict`, as a model does that is loaded through MLflow."""

    def __init__(self, dtype):
        self.dtype = dtype

    def predict(self, rows):
        return (rows["debt"] < 0).to_numpy(self.dtype)


LABELLERS = {
    "integers": lambda: Loaded(int),
    "floats": lambda: Loaded(float),
    "in a box": lambda: ag.BlackBox(Loaded(bool).predict),
    "a classifier's predict": lambda: LogisticRegression().fit(FITTED, 100 * GOOD).predict,
    "an outlier detector": lambda: IsolationForest(n_estimators=5).fit(FITTED),
}


@pytest.mark.parametrize("kind", LABELLERS)
def test_labels_are_an_error(kind):
    with pytest.raises(ValueError, match="class labels.*lambda rows"):
        scores(FITTED, LABELLERS[kind](), features=FITTED)


def test_a_function_of_ones_own_may_give_labels():
    mdp = ag.from_table(FITTED, lambda rows: Loaded(int).predict(rows), actions=[REPAY])
    assert ag.advise(mdp, FITTED, 1)["before"].tolist() == (FITTED["debt"] < 0).tolist()


def test_a_rival_that_gives_labels_is_an_error():
    mdp = ag.from_table(FITTED, lambda rows: -rows["debt"], actions=[REPAY])
    with pytest.raises(ValueError, match="class labels"):
        ag.audit(mdp, FITTED, 1, models={"loaded": Loaded(int)}, lime_people=0)


def test_a_regressor_may_give_whole_numbers():
    tree = make_pipeline(StandardScaler(), DecisionTreeRegressor()).fit(FITTED, BAND)
    assert scores(FITTED, tree).tolist() == BAND.tolist()


def test_catboost_without_its_class_is_told_how_to_give_probabilities():
    settings = {"loss_function": "Logloss", "iterations": 5, "allow_writing_files": False}
    model = catboost.train(catboost.Pool(FITTED, GOOD), settings, verbose=0)
    for given, target in [(model, 1), (model, None), (model.predict, None)]:
        with pytest.raises(ValueError, match='prediction_type="Probability"'):
            scores(FITTED, given, target=target)
