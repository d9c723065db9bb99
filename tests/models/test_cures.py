"""Each error names a cure that works, and each model in the manual's table takes its target."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from catboost import CatBoostRegressor
from cures import cures
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import agency as ag

SAVE = [ag.Action("save", add={"savings": 1})]
SAVERS = pd.DataFrame({"savings": np.arange(8.0)})
REPAID = np.array([0, 0, 1, 0, 1, 0, 1, 1])
BANDS = np.array([0, 1, 0, 2, 1, 0, 2, 1])
HOMES = SAVERS.assign(home=["rents", "owns flat"] * 4, rooms=[1, 2, 2, 3] * 2)


def before(model, people=SAVERS, **options):
    mdp = ag.from_table(people, model, actions=SAVE, **options)
    return ag.advise(mdp, people, 0)["before"].to_numpy()


def derived_in(error):
    return eval(f"dict({str(error.value).split('`')[1]})")["derived"]


def test_a_statsmodels_fit_with_a_constant():
    fit = sm.Logit(REPAID, sm.add_constant(SAVERS)).fit(disp=0)
    with pytest.raises(ValueError, match="add_constant") as error:
        before(fit)
    np.testing.assert_allclose(before(fit, derived=derived_in(error)), fit.predict())


def test_a_constant_that_was_added_to_an_array():
    fit = sm.OLS(REPAID, sm.add_constant(SAVERS.to_numpy())).fit()
    with pytest.raises(ValueError, match="2 columns.*derived={'const': lambda s: 1.0}"):
        before(fit, features=["savings"])
    scores = before(fit, features=["const", "savings"], derived={"const": lambda s: 1.0})
    np.testing.assert_allclose(scores, fit.predict())


@pytest.mark.parametrize(
    "coding",
    [{}, {"drop_first": True}, {"dummy_na": True}, {"columns": ["home", "rooms"]}],
    ids=str,
)
@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), lightgbm.LGBMClassifier(min_child_samples=1, verbose=-1, n_jobs=1)],
    ids=["sklearn", "LightGBM"],
)
def test_a_model_fitted_on_dummies(model, coding):
    coded = pd.get_dummies(HOMES, **coding)
    truth = model.fit(coded, REPAID).predict_proba(coded)[:, 1]
    with pytest.raises(ValueError, match="get_dummies") as error:
        before(model, HOMES, target=1)
    np.testing.assert_allclose(before(model, HOMES, target=1, derived=derived_in(error)), truth)


def test_derived_dummies_follow_an_action():
    model = LinearRegression().fit(pd.get_dummies(HOMES), 10 * (HOMES["home"] != "rents"))
    buy = [ag.Action("buy", set={"home": "owns flat"})]
    with pytest.raises(ValueError, match="get_dummies") as error:
        ag.from_table(HOMES, model, actions=buy)
    mdp = ag.from_table(HOMES, model, actions=buy, derived=derived_in(error))
    np.testing.assert_allclose(ag.advise(mdp, HOMES, 1)["after"], 10)


class Unlabelled:
    def predict_proba(self, array):
        return np.column_stack([1 - array[:, 0] / 10, array[:, 0] / 10])


class Labelled(Unlabelled):
    classes_ = np.array([0, 1])


class Margins:
    classes_ = np.array([0, 1, 2])

    def decision_function(self, array):
        return array[:, :1] * [0.1, 0.2, 0]


class Regressor:
    def predict(self, array):
        return array[:, 0] / 10


@pytest.mark.parametrize(
    ("model", "target"), [(Unlabelled(), 1), (Labelled(), 1), (Margins(), 1), (Regressor(), None)]
)
def test_a_model_that_takes_only_arrays(model, target):
    with pytest.raises((TypeError, ValueError), match="to_numpy") as error:
        before(model, target=target, features=["savings"])
    [function] = cures(error, model=model, columns=["savings"], position=1)
    np.testing.assert_allclose(before(function), SAVERS["savings"] / 10)


def test_a_classifier_with_no_score_for_each_label():
    labels = np.array(list("abc"))[BANDS]
    model = SVC(decision_function_shape="ovo").fit(SAVERS, labels)
    with pytest.raises(ValueError, match="CalibratedClassifierCV") as error:
        before(model, target="a")
    [function] = cures(error, model=model, columns=["savings"])
    assert before(function).tolist() == (model.predict(SAVERS) == "a").tolist()
    calibrated = CalibratedClassifierCV(SVC(), cv=2).fit(SAVERS, labels)
    truth = calibrated.predict_proba(SAVERS)[:, 0]
    np.testing.assert_allclose(before(calibrated, target="a"), truth)


def test_a_classifier_with_two_outcomes():
    model = KNeighborsClassifier(3).fit(SAVERS, np.column_stack([BANDS, REPAID]))
    with pytest.raises(ValueError, match="2 outputs") as error:
        before(model, target=1)
    [function] = cures(error, model=model, columns=["savings"], output=1, position=1)
    np.testing.assert_allclose(before(function), model.predict_proba(SAVERS)[1][:, 1])


@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_predict_proba_takes_a_label(model):
    model.fit(SAVERS, np.where(REPAID, "approve", "deny"))
    scores = before(model.predict_proba, HOMES, target="approve")
    np.testing.assert_allclose(scores, model.predict_proba(SAVERS)[:, 0])


def test_predict_proba_is_held_to_its_classifiers_rule():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.7).fit(SAVERS, REPAID)
    mdp = ag.from_table(SAVERS, model.predict_proba, target=1, actions=SAVE)
    with pytest.raises(ValueError, match="predict rejects"):
        ag.advise(mdp, SAVERS, 9, reach=0.5)


def test_decision_function_takes_a_label():
    model = RidgeClassifier().fit(SAVERS, REPAID)
    truth = -model.decision_function(SAVERS)
    np.testing.assert_allclose(before(model.decision_function, target=0), truth)


class Loaded:
    """It shows only a `predict`, with a probability for each class."""

    def predict(self, rows):
        return Unlabelled().predict_proba(rows.to_numpy())


TWO_OUTCOMES = np.column_stack([REPAID, SAVERS["savings"] * 2.5])
SEVERAL_OUTPUTS = {
    "regressor": lambda: LinearRegression().fit(SAVERS, TWO_OUTCOMES),
    "Pipeline": lambda: make_pipeline(StandardScaler(), LinearRegression()).fit(
        SAVERS, TWO_OUTCOMES
    ),
    "XGBRegressor": lambda: xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(
        SAVERS, TWO_OUTCOMES
    ),
    "CatBoostRegressor": lambda: CatBoostRegressor(
        3, loss_function="MultiRMSE", verbose=0, allow_writing_files=False
    ).fit(SAVERS, TWO_OUTCOMES),
    "Booster": lambda: lightgbm.train(
        {"objective": "multiclass", "num_class": 3, "verbose": -1}, lightgbm.Dataset(SAVERS, BANDS)
    ),
    "statsmodels": lambda: sm.MNLogit(BANDS, SAVERS).fit(disp=0),
    "only predict": Loaded,
}


@pytest.mark.parametrize("kind", SEVERAL_OUTPUTS)
def test_a_model_with_several_outputs_takes_a_position(kind):
    model = SEVERAL_OUTPUTS[kind]()
    truth = np.asarray(model.predict(SAVERS))[:, 1]
    for given in (model, model.predict):
        np.testing.assert_allclose(before(given, target=1, features=["savings"]), truth)


def test_a_column_of_outcomes_as_the_target_is_not_printed():
    with pytest.raises(TypeError, match="one label.*not a Series.$"):
        before(LogisticRegression().fit(SAVERS, REPAID), target=pd.Series(REPAID))


@pytest.mark.parametrize("is_served", [False, True])
def test_a_score_of_nan_names_the_column(serve, is_served):
    def model(rows):
        return rows["savings"] + rows["tenure"] + 0.5

    table = SAVERS.assign(tenure=[3, 1, np.nan, 4, 1, 5, 2, 2], unused=np.nan)
    given = ag.remote(serve(model).url) if is_served else model
    with pytest.raises(ValueError, match=r"missing values in \['tenure'\]"):
        before(given, table, features=list(table))
    assert before(given, table.fillna({"tenure": 0}), features=list(table))[2] == 2.5


def test_a_score_of_nan_that_an_action_leads_to_names_the_row():
    def model(rows):
        return rows["savings"].where(rows["savings"] < 9)

    with pytest.raises(ValueError, match="row with savings=9.0, home=owns flat.*bounds"):
        ag.advise(ag.from_table(HOMES, model, actions=SAVE), HOMES.tail(1), 2)
    mdp = ag.from_table(HOMES, model, actions=SAVE, bounds={"savings": (0, 8)})
    assert ag.advise(mdp, HOMES.tail(1), 2)["after"].item() == 8


def test_a_function_as_a_policy_is_told_of_rule():
    def always_save(rows, left, allowed):
        return ["save"] * len(rows)

    mdp = ag.from_table(SAVERS, lambda rows: rows["savings"], actions=SAVE)
    with pytest.raises(TypeError, match=r"ag.Rule\(function\)"):
        ag.advise(mdp, SAVERS, 2, policy=always_save)
    assert ag.advise(mdp, SAVERS, 2, policy=ag.Rule(always_save))["after"][0] == 2


def test_a_booster_forgets_its_code_for_missing_values_as_the_manual_says():
    table = pd.DataFrame({"savings": [-9.0, 0, 1, 2] * 10})
    model = xgboost.XGBRegressor(n_estimators=5, missing=-9, n_jobs=1)
    truth = model.fit(table, [30, 0, 10, 30] * 10).predict(table)
    booster = model.get_booster()
    assert before(booster, table)[0] < truth[0] - 10
    np.testing.assert_allclose(before(model, table), truth)
    scores = before(lambda rows: booster.predict(xgboost.DMatrix(rows, missing=-9)), table)
    np.testing.assert_allclose(scores, truth)
