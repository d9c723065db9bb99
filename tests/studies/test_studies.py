import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import agency as ag
from agency.studies import adult, compas, credit, german, household
from agency.studies.credit import fitting
from agency.studies.data import sources


def test_compas_matches_propublicas_counts_and_names_nobody():
    data = compas.load()
    assert data["rating"].value_counts().to_dict() == {"Low": 4117, "Medium": 1471, "High": 584}
    assert round(data[compas.LABEL].mean(), 3) == 0.112
    assert round(roc_auc_score(data[compas.LABEL], data["decile"]), 3) == 0.657
    assert set(data) == {*compas.FEATURES, "decile", "rating", compas.LABEL}


def test_the_violent_label_can_be_limited_to_two_years():
    ever, soon = compas.load(), compas.load(compas.TWO_YEARS)
    assert (ever[compas.LABEL].sum(), soon[compas.LABEL].sum()) == (692, 600)
    assert round(roc_auc_score(soon[compas.LABEL], soon["decile"]), 3) == 0.652
    assert set(soon) == set(ever)


def test_no_compas_action_touches_age_race_or_sex():
    touched = {column for action in compas.actions() for column in (*action.add, *action.set)}
    assert touched == set(compas.FEATURES) - {"age", "race", "sex"}


def test_german_credit_is_whole():
    data = german.load()
    assert data["outcome"].value_counts().to_dict() == {"good": 700, "bad": 300}
    assert data.notna().all(axis=None)


def test_adult_is_whole():
    data = adult.load()
    assert len(data) == 32_561 and data[adult.LABEL].sum() == 7841
    assert data.notna().all(axis=None)


@pytest.mark.parametrize("dtype", [str, pd.CategoricalDtype(["Sales", "?", "Adm-clerical"])])
def test_adults_occupations_are_read_by_name(dtype):
    people = pd.DataFrame({"occupation": ["Sales", "?", "Adm-clerical"]}).astype(dtype)
    moves = [action.name for action in adult.actions(people) if action.set]
    assert moves == ["become a clerk", "become a sales worker"]


def test_a_missing_or_altered_file_says_where_to_get_it_and_put_it(tmp_path, monkeypatch):
    def offline(command, **_):
        raise subprocess.CalledProcessError(1, command, stderr=b"No network")

    monkeypatch.setenv("AGENCY_DATA", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", offline)
    with pytest.raises(FileNotFoundError, match="github.com/propublica") as caught:
        compas.load()
    assert str(sources.COMPAS.path) in str(caught.value)
    sources.COMPAS.path.write_text("id,name\n")
    with pytest.raises(ValueError, match="SHA-256 differs"):
        compas.load()


def test_the_stand_in_is_within_20_points_of_the_published_figures():
    cases = fitting.published()
    assert np.abs(credit.score(cases) - cases["midpoint"]).mean() <= 20


def any_answers(count=3000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {name: rng.integers(len(options), size=count) for name, options in credit.OPTIONS.items()}
    )


BEST_TO_WORST = {
    name: list(range(len(options)))[
        :: -1
        if name in ("cards", "first_card", "first_loan", "last_opened", "derogatory_age")
        else 1
    ]
    for name, options in credit.OPTIONS.items()
} | {"last_missed": [0, 7, 6, 5, 4, 3, 2, 1]}


@pytest.mark.parametrize("question", credit.OPTIONS)
def test_a_worse_answer_never_raises_the_score(question):
    scores = np.array(
        [
            credit.score(any_answers().assign(**{question: option}))
            for option in BEST_TO_WORST[question]
        ]
    )
    assert (np.diff(scores, axis=0) <= 0).all() and (scores[0] > scores[-1]).any()
    assert ((scores >= 300) & (scores <= 850) & (scores % 5 == 0)).all()


def test_a_clean_file_loses_more_from_a_late_payment():
    files = credit.people(200).assign(last_missed=0, past_due=0)
    clean, poor = (files.assign(utilization=level) for level in (0, 8))
    clean_loss, poor_loss = (
        (credit.score(f) - credit.score(f.assign(last_missed=1))).mean() for f in (clean, poor)
    )
    assert clean_loss > poor_loss > 0


def test_a_follow_up_that_does_not_apply_is_ignored_and_a_bad_answer_is_named():
    answers = any_answers(50).assign(derogatory=0)
    assert (credit.score(answers.assign(derogatory_age=np.nan)) == credit.score(answers)).all()
    with pytest.raises(
        ValueError, match="utilization must be an option's position, 0 to 8, not 35"
    ):
        credit.score(answers.assign(utilization=35))


@pytest.mark.parametrize("world", ["simple credit", "household"])
def test_every_reachable_state_gives_valid_answers(world):
    def checked(answers):
        assert credit.consistent(answers).all()
        return credit.score(answers)

    simple = world == "simple credit"
    people = (
        credit.people(40) if simple else pd.concat([household.scenarios(), household.sample(40)])
    )
    mdp = credit.mdp(people, checked) if simple else household.mdp(checked)
    ag.advise(mdp, people, 3, policy=ag.Exact())
    ag.advise(mdp, people.head(6), 14, policy=ag.Random())


@given(
    st.integers(0, 499),
    st.lists(st.tuples(st.integers(0, 7), st.booleans()), min_size=1, max_size=30),
)
def test_money_is_conserved_each_month(who, wishes):
    mdp = household.mdp()
    state = mdp.start(mdp.people.iloc[[who]])
    for wish, approved in wishes:
        allowed = [action for action in mdp.actions if mdp.allowed(state, action)[0]]
        action = allowed[wish % len(allowed)]
        following = mdp.transition(state, action)[0 if approved else -1][1]
        old, new = (pd.Series(s[0], list(household.AVERAGE)) for s in (state, following))
        change = new - old
        saved = change["cash"] - change["card_balance"] - change["loan_balance"]
        charges = old["card_balance"] * 0.1686 / 12 + old["loan_balance"] * 0.11 / 12
        if action == "miss a payment":
            charges += 39 if old["months_behind"] else 28
        if action == "consolidate" and approved:
            charges += new["loan_balance"] * 0.03 / 1.03
        if action == "declare bankruptcy":  # the debt, with this month's card spending, is wiped
            assert new["card_balance"] == new["loan_balance"] == 0
            assert (
                0
                <= change["cash"] + 1800 - (old["income"] - old["spending"])
                <= old["spending"] / 4 + 1
            )
        else:
            assert saved == pytest.approx(old["income"] - old["spending"] - charges, abs=1.5)
        assert (new[["cash", "card_balance", "loan_balance"]] >= 0).all()
        assert credit.consistent(mdp.observe(following)).all()
        state = following
