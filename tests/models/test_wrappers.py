"""A model inside any wrapper gets the columns that it was fitted on."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_models import FITTED, GOOD, MERIT, REPAY, UNTIDY
from xgboost import XGBClassifier

import agency as ag

REVERSED = FITTED.iloc[:, ::-1]


class Step(TransformerMixin, BaseEstimator):
    """A home-made step, which keeps no names."""

    def __init__(self, change=lambda rows: rows.clip(-1, 1)):
        self.change = change

    def fit(self, rows, outcome=None):
        self.fitted_ = True
        return self

    def transform(self, rows):
        return self.change(rows)


def trees():
    """LightGBM reads columns by position, and so gives no sign of a wrong order."""
    return LGBMClassifier(n_estimators=5, min_child_samples=5, verbose=-1, n_jobs=1)


def catboost():
    return CatBoostClassifier(5, verbose=0, allow_writing_files=False)


def piped(final=None):
    return make_pipeline(Step(), trees() if final is None else final)


def before(people, model, **options):
    mdp = ag.from_table(people, model, actions=[REPAY], **options)
    return ag.advise(mdp, people, 1)["before"]


def assert_read_rightly(model, people, fitted=FITTED, **options):
    truth = model.predict_proba(fitted)[:, 1]
    np.testing.assert_allclose(before(people, model, target=1, **options), truth)


WRAPPED = {
    "a step": piped,
    "a model that checks": lambda: piped(LogisticRegression()),
    "XGBoost": lambda: piped(XGBClassifier(n_estimators=5, n_jobs=1)),
    "CatBoost": lambda: piped(catboost()),
    "a scaler second": lambda: make_pipeline(Step(), StandardScaler(), LogisticRegression()),
    "passthrough": lambda: make_pipeline("passthrough", None, trees()),
    "nested": lambda: make_pipeline(make_pipeline(Step(), "passthrough"), piped()),
    "a search": lambda: GridSearchCV(piped(), {"lgbmclassifier__num_leaves": [3, 4]}, cv=2),
    "a search last": lambda: piped(GridSearchCV(trees(), {"num_leaves": [3]}, cv=2)),
    "calibrated": lambda: CalibratedClassifierCV(piped(), cv=2),
    "frozen": lambda: CalibratedClassifierCV(FrozenEstimator(piped().fit(FITTED, GOOD))),
    "a threshold": lambda: FixedThresholdClassifier(piped()),
    "bagged": lambda: piped(BaggingClassifier(n_estimators=2, random_state=0)),
    "bagged CatBoost": lambda: BaggingClassifier(catboost(), n_estimators=2, random_state=0),
    "a vote": lambda: VotingClassifier([("a", piped()), ("b", trees())], voting="soft"),
    "stacked": lambda: StackingClassifier([("a", piped()), ("b", piped())], cv=2),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_columns_are_found_inside_a_wrapper(kind):
    model = WRAPPED[kind]().fit(FITTED, GOOD)
    for people in (FITTED, REVERSED, UNTIDY):
        assert_read_rightly(model, people)
    assert_read_rightly(model, UNTIDY, features=list(REVERSED))


def test_an_audits_rival_gets_its_own_order():
    first, rival = trees().fit(REVERSED, GOOD), WRAPPED["a search"]().fit(FITTED, GOOD)
    mdp = ag.from_table(FITTED, first, target=1, actions=[REPAY])
    own = ag.from_table(FITTED, lambda rows: rival.predict_proba(rows)[:, 1], actions=[REPAY])
    models = {"wrapped": rival, "plain": own}
    checks = ag.audit(mdp, FITTED, 2, reach=0.5, models=models, lime_people=0).checks
    assert checks.filter(like="wrapped", axis=0).to_numpy().tolist() == (
        checks.filter(like="plain", axis=0).to_numpy().tolist()
    )


CHANGES = {
    "adds": lambda rows: rows.assign(burden=rows["debt"] * rows["years"]),
    "drops": lambda rows: rows.drop(columns="pay rate"),
    "selects": lambda rows: rows[["years", "debt"]],
    "replaces": lambda rows: rows.assign(net=rows["pay rate"] - 1).drop(columns="pay rate"),
    "relabels": lambda rows: pd.DataFrame(rows.to_numpy(), columns=list(FITTED)),
}


@pytest.mark.parametrize("people", [FITTED, REVERSED], ids=["in order", "reversed"])
@pytest.mark.parametrize("kind", CHANGES)
def test_a_step_that_changes_the_columns_gets_those_that_it_needs(kind, people):
    assert_read_rightly(make_pipeline(Step(CHANGES[kind]), trees()).fit(FITTED, GOOD), people)


def test_a_step_that_reorders_by_position_is_not_given_the_inner_order():
    model = make_pipeline(Step(lambda rows: rows.iloc[:, ::-1]), trees()).fit(FITTED, GOOD)
    assert_read_rightly(model, FITTED)


def test_a_step_that_renames_needs_the_order_and_says_so():
    model = make_pipeline(Step(lambda rows: rows.add_prefix("f ")), trees()).fit(FITTED, GOOD)
    assert_read_rightly(model, FITTED)
    assert_read_rightly(model, REVERSED, features=list(FITTED))
    with pytest.raises(ValueError, match="LGBMClassifier inside.*features="):
        before(REVERSED, model, target=1)


class Policyholder:
    """A wrapper that reads a column of its own, and refers to itself."""

    def __init__(self):
        self.model, self.itself = trees().fit(FITTED, GOOD), self

    def predict(self, rows):
        return self.model.predict_proba(rows.drop(columns="bonus"))[:, 1] + rows["bonus"]


def test_a_home_made_wrapper_keeps_every_column_and_rejects_another_order():
    model, people = Policyholder(), FITTED.assign(bonus=1)
    np.testing.assert_allclose(before(people, model), model.predict(people))
    for other in (people.iloc[:, ::-1], people.rename(columns={"years": "age"})):
        with pytest.raises(ValueError, match="keeps no names.*features="):
            before(other, model)


def test_a_step_that_relabels_by_position_is_not_given_a_stand_in():
    model = make_pipeline(Step(CHANGES["relabels"]), trees()).fit(FITTED, GOOD)
    with pytest.raises(ValueError, match="fitted on .*'years'.*features="):
        before(FITTED.rename(columns={"years": "age"}), model, target=1)


class HomeMade:
    def __init__(self, score):
        self.score = score

    def predict(self, rows):
        return self.score(rows)


def test_a_home_made_model_gets_the_whole_table_only_if_it_picks_by_name():
    by_name = HomeMade(lambda rows: rows["years"] - rows["debt"])
    np.testing.assert_allclose(before(UNTIDY, by_name), FITTED["years"] - FITTED["debt"])
    picking = make_pipeline(Step(lambda rows: rows[list(FITTED)].to_numpy()), LogisticRegression())
    assert_read_rightly(picking.fit(FITTED, GOOD), UNTIDY)
    with pytest.raises(ValueError, match="keeps no names"):
        before(REVERSED, HomeMade(lambda rows: rows.to_numpy() @ [1, 2, 3]))


@pytest.mark.parametrize("kind", ["a step", "a scaler second", "calibrated", "a vote"])
def test_a_wrapper_that_was_fitted_on_an_array_needs_features(kind):
    model = WRAPPED[kind]().fit(FITTED.to_numpy(), GOOD)
    with pytest.raises(ValueError, match="keeps no names"):
        before(REVERSED, model, target=1)


def test_a_rival_that_keeps_no_names_is_an_error():
    mdp = ag.from_table(FITTED, trees().fit(REVERSED, GOOD), target=1, actions=[REPAY])
    with pytest.raises(ValueError, match="pass from_table.*keeps no names"):
        ag.audit(mdp, FITTED, 1, models={"bare": trees().fit(FITTED.to_numpy(), GOOD)})


@pytest.mark.parametrize("make", [trees, piped])
def test_names_that_lightgbm_spells_alike_are_pointed_out(make):
    model, people = make().fit(FITTED, GOOD), FITTED.assign(pay_rate=0.0)
    with pytest.raises(ValueError, match="'pay rate' as 'pay_rate'"):
        before(people, model, target=1)
    assert_read_rightly(model, people, features=list(FITTED))


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
@pytest.mark.parametrize("kind", [sm.Logit, sm.NegativeBinomial])
def test_a_statsmodels_fit_keeps_its_names_without_its_data(kind):
    fit = kind(GOOD, FITTED).fit(disp=0)
    truth, _ = fit.predict(), fit.model.exog_names
    fit.remove_data()
    np.testing.assert_allclose(before(UNTIDY, fit), truth)


def test_a_statsmodels_fit_that_lost_its_names_says_so():
    fit = sm.OLS(MERIT, FITTED).fit()
    truth = fit.predict()
    fit.remove_data()
    with pytest.raises(ValueError, match="keeps no names"):
        before(FITTED, fit)
    np.testing.assert_allclose(before(UNTIDY, fit, features=list(FITTED)), truth)


def test_a_statsmodels_fit_on_a_series_gets_that_column():
    fit = sm.OLS(MERIT, FITTED["debt"]).fit()
    np.testing.assert_allclose(before(UNTIDY, fit), fit.predict())


RENAMED = FITTED.rename(columns={"years": "age"})


@pytest.mark.parametrize("make", [trees, piped, lambda: GridSearchCV(trees(), {}, cv=2)])
def test_features_never_fill_a_known_name_from_another_column(make):
    model = make().fit(FITTED, GOOD)
    for people, features in [
        (RENAMED, ["debt", "pay rate", "age"]),
        (RENAMED.rename(columns=str.upper), ["DEBT", "PAY RATE", "AGE"]),
        (FITTED.assign(age=1.0), list(RENAMED)),
    ]:
        with pytest.raises(ValueError, match="fitted on .*'years'.*one column for each"):
            ag.from_table(people, model, target=1, actions=[REPAY], features=features)
    assert_read_rightly(model, RENAMED, features=list(RENAMED))


@pytest.mark.parametrize("features", [["pay rate", "debt"], ["pay rate", "debt", "debt"]])
@pytest.mark.parametrize("rows", [FITTED, FITTED.to_numpy()], ids=["named", "unnamed"])
def test_a_model_is_never_given_too_few_columns(rows, features):
    model = XGBClassifier(n_estimators=5, n_jobs=1).fit(rows, GOOD)
    for own, target in [(model, 1), (model.get_booster(), None)]:
        with pytest.raises(ValueError, match="one column for each"):
            before(FITTED, own, target=target, features=features)


def test_no_message_suggests_a_list_that_the_model_shows_to_be_wrong():
    for model, people in [
        (trees().fit(FITTED.rename(columns=str.upper), GOOD).booster_, REVERSED),
        (XGBClassifier(n_estimators=5).fit(FITTED.to_numpy(), GOOD).get_booster(), UNTIDY),
        (Policyholder(), REVERSED.assign(bonus=1)),
    ]:
        with pytest.raises(ValueError, match=r"features=\[\.\.\.\]\.$"):
            before(people, model)


def test_a_column_that_a_pipeline_drops_can_be_left_out():
    picker = make_column_transformer((StandardScaler(), list(FITTED)))
    model = make_pipeline(picker, LogisticRegression()).fit(FITTED.assign(id=1), GOOD)
    with pytest.raises(ValueError, match="'id'.*ignores some.*features="):
        before(FITTED, model, target=1)
    assert_read_rightly(model, UNTIDY, features=list(FITTED))
