"""SHAP and notices of refusal as advice, on models whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.studies import advice_map
from agency.studies.experiments import explanations, replicates, verdicts

RNG = np.random.default_rng(0)
WORTH = {"a": 0.0, "b": 1.0, "c": 5.0}
PEOPLE = pd.DataFrame(
    {
        "savings": RNG.uniform(0, 10, 200),
        "debts": RNG.uniform(0, 10, 200),
        "age": RNG.uniform(20, 60, 200),
        "job": pd.Categorical(RNG.choice(list(WORTH), 200)),
    }
)
ACTIONS = [
    *(
        ag.Action(f"{name} {step:+}", add={name: step})
        for name in ("savings", "debts")
        for step in (1, -1)
    ),
    *(ag.Action(f"job {level}", set={"job": level}) for level in WORTH),
]


def score(rows):
    return (
        rows["savings"] - 2 * rows["debts"] + rows["age"] / 2 + rows["job"].map(WORTH).astype(float)
    )


def world(maximize=True):
    model = score if maximize else lambda rows: -score(rows)
    return ag.from_table(PEOPLE, model, actions=ACTIONS, maximize=maximize)


def person(**values):
    return pd.DataFrame([values]).astype(PEOPLE.dtypes)


@pytest.mark.parametrize("maximize", [True, False])
def test_a_reason_is_the_score_gained_by_being_average(maximize):
    applicant = person(savings=9, debts=9, age=20, job="a")
    expected = {
        "age": (PEOPLE["age"].mean() - 20) / 2,
        "debts": 2 * (9 - PEOPLE["debts"].mean()),
        "job": PEOPLE["job"].map(WORTH).astype(float).mean(),
    }
    reasons = explanations.notice(world(maximize), applicant)
    assert list(reasons.index) == list(expected) and reasons.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("scheme", [explanations.shap_advice, explanations.reasons_advice])
def test_the_worst_factor_that_can_be_improved_comes_first(scheme, maximize):
    # Age counts most, but cannot change. Debts cost about 5, then 3, then 1, and the job about 2.
    mdp, applicant = world(maximize), person(savings=9, debts=7.6, age=20, job="a")
    plan = ag.advise(mdp, applicant, 4, policy=scheme(mdp))["plan"][0]
    assert plan == ("debts -1", "debts -1", "job c", "debts -1")


def test_a_notice_runs_out_where_shap_and_a_full_list_go_on():
    mdp, applicant = world(), person(savings=9, debts=1, age=20, job="c")
    policies = {
        "notice": explanations.reasons_advice(mdp),
        "full list": explanations.reasons_advice(mdp, count=None),
        "SHAP": explanations.shap_advice(mdp),
    }
    assert ag.compare(mdp, applicant, policies, [2], plans=True)["cost"].tolist() == [0, 2, 2]


def test_a_short_notice_hides_a_reason_that_could_be_acted_on():
    mdp, applicant = world(), person(savings=9, debts=7, age=20, job="c")
    short = explanations.reasons_advice(mdp, count=1)
    assert ag.advise(mdp, applicant, 2, policy=short)["plan"][0] == ()


@pytest.mark.parametrize("data", advice_map.DATA)
def test_on_real_data_greedy_and_a_fair_lime_are_near_optimal_under_a_linear_model(data):
    fitted = advice_map.fit(data, "logistic regression", seed=99, people=10)
    policies = {"greedy": ag.Greedy(), "LIME": ag.Lime(levels="each")}
    table = advice_map.measure(fitted, policies, budget=3, seed=0)
    assert table["share"].between(0.98, 1 + 1e-9).all() and not table["worse off"].any()


@pytest.mark.parametrize(
    ("changes", "maximize", "lead"),
    [
        ([10, 9, 1, 5], True, 0.1),
        ([-10, -5, 2, -8], False, 0.2),
        ([-1, -5, -6, -7], True, 4),
        ([0, 0, 0, 0], True, 0),
    ],
)
def test_the_lead_is_over_the_best_local_policy(changes, maximize, lead):
    table = pd.DataFrame({"fit": 0, "policy": ["MCTS", *replicates.LOCAL], "change": changes})
    assert replicates.leads(table, ["fit"], maximize)[0] == pytest.approx(lead)


def test_runs_with_different_seeds_share_no_fit():
    assert not set(replicates.seeds(0, 10)) & set(replicates.seeds(1, 10))


@pytest.mark.parametrize(
    ("holding", "word"),
    [
        (10, "reproduced"),
        (8, "reproduced"),
        (7, "unsettled"),
        (3, "unsettled"),
        (2, "not reproduced"),
    ],
)
def test_a_verdict_needs_four_fits_in_five(holding, word):
    assert verdicts.word(pd.Series(np.arange(10) < holding)) == word


@pytest.mark.parametrize("maximize", [True, False])
def test_a_dependence_plot_of_a_linear_model_gives_the_best_plan(maximize):
    mdp, applicant = world(maximize), person(savings=5, debts=6, age=20, job="a")
    plan = ag.advise(mdp, applicant, 3, policy=explanations.dependence_advice(mdp))["plan"][0]
    assert plan == ("job c", "debts -1", "debts -1")


SCHEMES = {
    "SHAP": lambda mdp: explanations.shap_advice(mdp, background=20, orders=1),
    "dependence": lambda mdp: explanations.dependence_advice(mdp, people=30),
    "reasons": explanations.reasons_advice,
}


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
@pytest.mark.parametrize("dtype", [object, "string"])
def test_text_and_other_odd_columns_give_the_advice_of_a_clean_table(scheme, dtype):
    def plans(people):
        mdp = ag.from_table(people, score, actions=ACTIONS)
        return ag.advise(mdp, people.head(5), 2, policy=scheme(mdp))["plan"].tolist()

    odd = PEOPLE.astype({"job": dtype, "savings": "Float64"})
    extras = {
        "since": pd.Timestamp("2020-01-01"),
        "owner": True,
        "cars": pd.array([None] * 200, "Int64"),
    }
    assert plans(odd.assign(**extras)) == plans(PEOPLE.assign(since=0, owner=1, cars=0))


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_explanations_allow_hidden_columns_and_leave_numpys_generator_alone(scheme):
    people = PEOPLE.assign(cash=1)
    repay = ag.Action("repay", add={"debts": -1, "cash": -1}, when=lambda s: s["cash"] > 0)
    mdp = ag.from_table(people, score, actions=[repay], features=list(PEOPLE))
    applicant = person(savings=9, debts=7, age=20, job="c").assign(cash=2)
    state = np.random.get_state()  # noqa: NPY002
    assert ag.advise(mdp, applicant, 3, policy=scheme(mdp))["plan"][0] == ("repay",) * 2
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


def test_a_gap_is_left_out_of_the_average_that_others_are_held_to():
    people = pd.DataFrame({"debt": [9, 1, 2, np.nan], "job": ["a", "b", None, "b"]})
    mdp = ag.from_table(
        people,
        lambda rows: 3.0 * (rows["job"] == "b") - rows["debt"].fillna(100),
        actions=[ag.Action("repay", add={"debt": -1})],
    )
    assert explanations.notice(mdp, people.head(1)).to_dict() == {"debt": 9 - 4, "job": 2}
