"""Each library's model gets the columns that it was fitted on, and is read for the right class."""

import pickle
import re
import sys

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as formulas
import torch
import xgboost
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch.nn.utils import prune

import agency as ag

rng = np.random.default_rng(0)
FITTED = pd.DataFrame(rng.normal(size=(120, 3)).round(2), columns=["pay rate", "debt", "years"])
MERIT = FITTED @ [1, -2, 0.5] + rng.normal(size=120)
GOOD, BAND = (MERIT > 0).astype(int), np.digitize(MERIT, [-1, 1])
UNTIDY = FITTED.assign(name="someone").iloc[:, ::-1]
REPAY = ag.Action("repay", add={"debt": -1})


def scores(people, model, **options):
    """`before`, by way of the pickling that `n_jobs` needs."""
    mdp = pickle.loads(pickle.dumps(ag.from_table(people, model, actions=[REPAY], **options)))
    return ag.advise(mdp, people, 1)["before"].to_numpy()


def lightgbm_booster(rows, outcome=GOOD, **settings):
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1} | settings
    model = lightgbm.train(settings, lightgbm.Dataset(rows, outcome), 5)
    return model, model.predict(rows)


def xgboost_booster(rows, outcome=GOOD, **settings):
    data = xgboost.DMatrix(rows, outcome, enable_categorical=True)
    model = xgboost.train({"nthread": 1} | settings, data, 5)
    return model, model.predict(data)


def catboost_regressor(rows):
    model = catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False).fit(rows, MERIT)
    return model, model.predict(rows)


def statsmodels_fit(rows):
    model = sm.Logit(GOOD, rows).fit(disp=0)
    return model, model.predict()


LIBRARIES = [lightgbm_booster, xgboost_booster, catboost_regressor, statsmodels_fit]


@pytest.mark.parametrize("fit", LIBRARIES)
def test_reordered_and_extra_columns(fit):
    model, truth = fit(FITTED)
    np.testing.assert_allclose(scores(UNTIDY, model), truth)
    np.testing.assert_allclose(scores(UNTIDY, model, features=list(FITTED)[::-1]), truth)


@pytest.mark.parametrize("fit", [lightgbm_booster, catboost_regressor, statsmodels_fit])
@pytest.mark.parametrize("wrap", [lambda fn: fn, ag.BlackBox])
def test_a_predict_method_keeps_its_models_columns(fit, wrap):
    model, truth = fit(FITTED)
    mdp = ag.from_table(UNTIDY, wrap(model.predict), actions=[REPAY])
    np.testing.assert_allclose(ag.advise(mdp, UNTIDY, 1)["before"], truth)


@pytest.mark.parametrize("fit", LIBRARIES)
def test_columns_named_by_numbers(fit):
    numbered = FITTED.set_axis([0, "debt", 1], axis=1)
    model, truth = fit(numbered)
    np.testing.assert_allclose(scores(numbered.iloc[:, ::-1], model), truth)


@pytest.mark.parametrize("fit", LIBRARIES)
def test_a_model_fitted_on_an_array_is_an_error_with_the_line_to_write(fit):
    model, truth = fit(FITTED.to_numpy())
    for given in (model, model.predict, ag.BlackBox(ag.BlackBox(model.predict))):
        with pytest.raises(ValueError, match=re.escape("features=['pay rate', 'debt', 'years']")):
            scores(FITTED, given)
    np.testing.assert_allclose(scores(UNTIDY, model, features=list(FITTED)), truth)


def test_a_network_needs_features():
    with pytest.raises(ValueError, match="keeps no names"):
        scores(FITTED, torch.nn.Linear(3, 1))


@pytest.mark.parametrize("wrap", [lambda service: service, ag.BlackBox])
def test_a_service_is_sent_only_the_columns_that_are_listed(serve, wrap):
    server = serve(lambda rows: rows["debt"] / 3)
    model = wrap(ag.remote(server.url))
    with pytest.raises(ValueError, match="features="):
        scores(UNTIDY, model)
    np.testing.assert_allclose(scores(UNTIDY, model, features=["debt"]), FITTED["debt"] / 3)
    assert all(body["dataframe_split"]["columns"] == ["debt"] for _, body in server.requests)


def test_a_name_that_the_table_lacks_is_not_filled_by_position():
    fit = sm.Logit(GOOD, sm.add_constant(FITTED)).fit(disp=0)
    with pytest.raises(ValueError, match="needs an unknown column 'const'"):
        scores(FITTED.reset_index(names="id"), fit)
    with pytest.raises(ValueError, match="fitted on .'const'.*one column for each"):
        scores(FITTED.assign(id=1), fit, features=[*FITTED, "id"])


@pytest.mark.parametrize("fit", LIBRARIES)
def test_a_missing_column_is_named(fit):
    with pytest.raises(ValueError, match="column 'years'. Did you mean 'yeras'"):
        scores(UNTIDY.rename(columns={"years": "yeras"}), fit(FITTED)[0])


def test_renamed_columns_go_by_position_only_if_they_are_listed():
    model, truth = lightgbm_booster(FITTED.add_prefix("f_"))
    with pytest.raises(ValueError, match="fitted on .*f_debt.*features="):
        scores(FITTED, model)
    np.testing.assert_allclose(scores(UNTIDY, model, features=list(FITTED)), truth)


@pytest.mark.parametrize("fit", [lightgbm_booster, xgboost_booster])
def test_a_booster_takes_categories(fit):
    rows = FITTED.assign(band=pd.Categorical.from_codes(BAND, ["low", "mid", "high"]))
    model, truth = fit(rows)
    np.testing.assert_allclose(scores(rows.iloc[:, ::-1], model), truth)


@pytest.mark.parametrize(
    ("fit", "objective"), [(lightgbm_booster, "multiclass"), (xgboost_booster, "multi:softprob")]
)
def test_a_booster_with_three_classes_takes_a_position(fit, objective):
    model, truth = fit(FITTED, BAND, objective=objective, num_class=3)
    np.testing.assert_allclose(scores(UNTIDY, model, target=2), truth[:, 2])
    with pytest.raises(ValueError, match="3 outputs.*from 0 to 2, not None"):
        scores(UNTIDY, model)


def test_a_statsmodels_formula_picks_its_own_columns():
    model = formulas.logit("good ~ debt + np.exp(years)", FITTED.assign(good=GOOD)).fit(disp=0)
    np.testing.assert_allclose(scores(UNTIDY, model), model.predict())


def test_a_catboost_classifier_takes_a_label():
    model = catboost.CatBoostClassifier(5, verbose=0, allow_writing_files=False)
    model.fit(FITTED, np.where(GOOD, "approve", "reject"))
    truth = model.predict_proba(FITTED)[:, 0]
    np.testing.assert_allclose(scores(UNTIDY, model, target="approve"), truth)


class Holder:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@pytest.mark.parametrize(
    ("package", "name", "attributes"),
    [
        ("xgboost.core", "Booster", {"feature_names": list(FITTED)}),
        ("catboost.core", "CatBoost", {"feature_names_": list(FITTED), "classes_": np.array([])}),
        ("statsmodels.base", "Results", {"model": Holder(data=Holder(orig_exog=FITTED))}),
    ],
)
def test_each_convention_on_a_stand_in_that_reads_by_position(
    package, name, attributes, monkeypatch
):
    monkeypatch.setitem(sys.modules, "xgboost", Holder(DMatrix=lambda rows, **_: rows))
    methods = {"predict": lambda _, rows: rows.to_numpy() @ [1, 10, 100]}
    model = type(name, (), {"__module__": package} | attributes | methods)()
    advice = ag.advise(ag.from_table(UNTIDY, model, actions=[REPAY]), UNTIDY, 1)
    np.testing.assert_allclose(advice["before"], FITTED @ [1, 10, 100])


@pytest.mark.parametrize("outcome", [GOOD, BAND], ids=["two labels", "three labels"])
@pytest.mark.parametrize("final", [SVC(break_ties=True), RidgeClassifier()], ids=repr)
def test_without_probabilities_above_zero_means_predicted(final, outcome):
    model = make_pipeline(StandardScaler(), final).fit(FITTED, np.array(list("bca"))[outcome])
    for label in model.classes_:
        past = scores(UNTIDY, model, target=label) > 0
        assert past.tolist() == (model.predict(FITTED) == label).tolist()


def test_a_margin_is_not_held_to_a_threshold_on_probabilities():
    mdp = ag.from_table(FITTED, LogisticRegression().fit(FITTED, GOOD), target=1, actions=[REPAY])
    with pytest.raises(ValueError, match="svc.*another scale.*threshold"):
        ag.audit(mdp, FITTED, 1, reach=0.5, models={"svc": SVC().fit(FITTED, GOOD)})


def test_a_network_is_scored_and_differentiated_at_its_target_output():
    network = torch.nn.Linear(3, 3, bias=False).double()
    network.weight.data = torch.tensor([[0, 1, 0], [1, -2, 0], [0, 5, 0]]).double()
    network = torch.nn.Sequential(network, torch.nn.LogSoftmax(dim=-1))
    mdp = ag.from_table(FITTED, network, target=1, features=FITTED, actions=[REPAY])
    advice = ag.advise(mdp, FITTED, 1, policy=ag.Gradient())
    repaid = torch.tensor(FITTED.assign(debt=FITTED["debt"] - 1).to_numpy())
    np.testing.assert_allclose(advice["after"], network(repaid)[:, 1].detach(), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (torch.nn.Linear(3, 2), None, "2 outputs, so target must be the position"),
        (torch.nn.Linear(3, 2), "good", "from 0 to 1, not 'good'"),
        (torch.nn.Linear(3, 1), 0, "one output.*Leave out target"),
        (SVC(decision_function_shape="ovo").fit(FITTED, BAND), 1, "each label.*lambda rows"),
        (OutputCodeClassifier(SVC(), random_state=0).fit(FITTED, BAND), 1, "lambda rows"),
        (KNeighborsClassifier().fit(FITTED, np.c_[GOOD, BAND]), 1, "2 outputs.*lambda rows"),
        (LogisticRegression(), 1, "Fit it first.*lambda rows"),
        ("model.pickle", None, "not a fitted estimator.*lambda rows"),
    ],
)
def test_a_model_that_cannot_be_read_says_what_to_pass(model, target, message):
    with pytest.raises((TypeError, ValueError), match=message):
        scores(FITTED, model, target=target, features=FITTED)


@pytest.mark.parametrize("columns", [["bad", "good"], ["good", "bad"], [0, 1]], ids=str)
def test_probabilities_may_come_as_a_table(columns):
    plain = LogisticRegression().fit(FITTED, np.where(GOOD, "good", "bad"))

    def tabled(rows):
        bad, good = plain.predict_proba(rows).T
        return pd.DataFrame({"bad": bad, "good": good, 0: bad, 1: good})[columns]

    model = Holder(classes_=plain.classes_, predict_proba=tabled)
    mdp = ag.from_table(FITTED, model, target="good", features=FITTED, actions=[REPAY])
    advice = ag.advise(mdp, FITTED, 1)
    np.testing.assert_allclose(advice["before"], plain.predict_proba(FITTED)[:, 1])


@pytest.mark.parametrize("dtype", ["bool", "boolean", "Int64"])
def test_statsmodels_takes_dummies_of_any_dtype(dtype):
    people = FITTED.assign(owns=FITTED["years"] > 0).astype({"owns": dtype})
    model, truth = statsmodels_fit(people.astype(float))
    np.testing.assert_allclose(scores(people, model), truth)


class Squeezed(torch.nn.Linear):
    def forward(self, rows):
        return super().forward(rows).squeeze()


@pytest.mark.parametrize(("outputs", "target"), [(1, None), (3, 2)])
@pytest.mark.parametrize("policy", [None, ag.Gradient()])
def test_a_lone_row_may_be_squeezed(outputs, target, policy):
    network, person = Squeezed(3, outputs).double(), FITTED.head(1)
    if outputs > 1:
        network = torch.nn.Sequential(network, torch.nn.Softmax(dim=-1))
    truth = network(torch.tensor(person.to_numpy())).reshape(-1)[-1].item()
    mdp = ag.from_table(FITTED, network, target=target, features=FITTED, actions=[REPAY])
    advice = ag.advise(mdp, person, 2, policy=policy, reach=99)
    assert advice["before"].item() == pytest.approx(truth)
    assert ag.BlackBox(lambda rows: rows["debt"].squeeze())(person) == person["debt"].item()


def test_a_pruned_network_is_copied_with_its_mask():
    network = torch.nn.Linear(3, 1, bias=False).double()
    network.weight.data = torch.tensor([[3, -2, 0.5]]).double()
    prune.l1_unstructured(network, "weight", amount=1)
    np.testing.assert_allclose(
        scores(FITTED, network, features=FITTED), FITTED @ [3, -2, 0], atol=1e-12
    )
    assert network.training


POINTS = pd.Series([700.0, 600.0, 500.0])
LABELLED_ANSWERS = {
    "looked up": lambda rows: POINTS.loc[rows["late"]],
    "looked up by a list": lambda rows: POINTS.reindex(rows["late"].tolist()),
    "sorted": lambda rows: (700.0 - 100 * rows["late"]).sort_values(),
    "reversed": lambda rows: (700.0 - 100 * rows["late"])[::-1],
}


@pytest.mark.parametrize("how", LABELLED_ANSWERS)
@pytest.mark.parametrize("late", [[2, 1, 0], [1, 2, 0], [0, 2, 1], [1, 0], [2]])
def test_each_score_goes_to_its_row_however_it_is_labelled(how, late):
    box = ag.BlackBox(LABELLED_ANSWERS[how])
    assert box(pd.DataFrame({"late": late})).tolist() == [700 - 100 * n for n in late]
    assert box.queries <= len(late) + 1


def test_finding_out_how_answers_are_labelled_costs_one_row_in_all():
    box = ag.BlackBox(LABELLED_ANSWERS["reversed"], batch_size=4)
    box(pd.DataFrame({"late": range(20)}))
    assert box.queries == 21
