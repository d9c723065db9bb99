"""A score that depends on its batch is noticed, whoever is advised, and the cure works."""

import numpy as np
import pandas as pd
import pytest
from worlds import Spy

import agency as ag

SAVE = [ag.Action("save", add={"savings": 1})]
JOBS = ["clerk", "nurse", "pilot"]
TABLE = pd.DataFrame({"job": JOBS * 20, "savings": np.arange(60.0)})
NURSES = TABLE[TABLE["job"] == "nurse"]


def dummies(rows):
    """`drop_first` drops the only level in a batch of nurses."""
    coded = pd.get_dummies(rows, drop_first=True)
    coded = coded.reindex(columns=["savings", "job_nurse"], fill_value=0)
    return coded["savings"] + 100 * coded["job_nurse"]


def codes(rows):
    return rows["savings"] + 100 * rows["job"].astype("category").cat.codes


CALLS = {
    "advise": lambda mdp, people: ag.advise(mdp, people, 3, reach=50),
    "nobody can gain": lambda mdp, people: ag.advise(mdp, people, 0),
    "incentives": lambda mdp, people: ag.incentives(mdp, people, 2),
    "assess": lambda mdp, people: ag.assess(mdp, people, [["save"]] * len(people)),
    "steps": lambda mdp, people: ag.steps(mdp, people.head(1), ["save"]),
}
BOXINGS = {
    "plain": lambda model: model,
    "limited": lambda model: ag.BlackBox(model, max_queries=500),
    "small batches": lambda model: ag.BlackBox(model, batch_size=3),
    "hidden": lambda model: (lambda box: lambda rows: box(rows))(ag.BlackBox(model)),
}


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("call", CALLS)
def test_it_shows_when_everyone_shares_a_category(call, count):
    mdp = ag.from_table(TABLE, dummies, actions=SAVE)
    with pytest.raises(ValueError, match="different scores.*batch"):
        CALLS[call](mdp, NURSES.head(count))


@pytest.mark.parametrize("model", [dummies, codes])
@pytest.mark.parametrize("boxing", BOXINGS)
def test_it_shows_through_any_box(boxing, model):
    mdp = ag.from_table(TABLE, BOXINGS[boxing](model), actions=SAVE)
    with pytest.raises(ValueError, match="different scores.*batch"):
        ag.advise(mdp, NURSES.head(1), 3)


def test_it_shows_when_only_later_batches_share_a_category():
    table = TABLE.query("job != 'pilot'").assign(savings=0.0)
    only_nurses = ag.Action("save", add={"savings": 1}, when=lambda s: s["job"] == "nurse")
    with pytest.raises(ValueError, match="different scores.*batch"):
        ag.advise(ag.from_table(table, dummies, actions=[only_nurses]), table, 3, reach=101)


def test_one_other_row_in_a_wide_table_is_enough():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 30))).add_prefix("x")
    table = table.assign(job="nurse", savings=0.0)
    table.loc[437, ["job", "x0"]] = ["clerk", np.nan]
    with pytest.raises(ValueError, match="different scores.*batch"):
        ag.advise(ag.from_table(table, dummies, actions=SAVE), table.head(1), 1)


def test_a_cache_of_the_wrong_scores_does_not_hide_it(tmp_path):
    for asked_directly in (False, False, True):
        box = ag.BlackBox(dummies, cache=tmp_path / "cache")
        if asked_directly:
            box(NURSES)
        with pytest.raises(ValueError, match="batch"):
            ag.advise(ag.from_table(TABLE, box, actions=SAVE), NURSES, 1)


def test_fixed_categories_are_a_cure():
    def model(rows):
        return dummies(rows.astype({"job": pd.CategoricalDtype(JOBS)}))

    advice = ag.advise(ag.from_table(TABLE, model, actions=SAVE), NURSES, 3)
    assert advice["after"].tolist() == (NURSES["savings"] + 103).tolist()


@pytest.mark.parametrize("limit", [3 + 8, 500])
def test_the_check_sends_eight_rows_and_three_other_people(limit):
    spy = Spy(lambda rows: rows["savings"])
    mdp = ag.from_table(TABLE, ag.BlackBox(spy, max_queries=limit), actions=SAVE)
    ag.advise(mdp, NURSES.head(1), 2)
    assert spy.rows == 3 + 8
    assert len(pd.concat(spy.seen).drop_duplicates()) <= 3 + 3


def test_a_limit_of_zero_asks_nothing(tmp_path):
    spy = Spy(lambda rows: rows["savings"])
    for limit in (None, 0):
        spy.seen.clear()
        box = ag.BlackBox(spy, cache=tmp_path / "cache", name="spy", max_queries=limit)
        advice = ag.advise(ag.from_table(TABLE, box, actions=SAVE), NURSES.head(1), 2)
    assert advice["after"].item() == 3 and not spy.seen


def only_nurses(rows):
    return rows["savings"] + [{"nurse": 100}[job] for job in rows["job"]]


@pytest.mark.parametrize(
    "model", [only_nurses, lambda rows: rows["savings"] + rows["job"].map({"nurse": 100})]
)
def test_the_model_need_not_score_people_who_are_not_advised(model):
    advice = ag.advise(ag.from_table(TABLE, model, actions=SAVE), NURSES, 3)
    assert advice["after"].tolist() == (NURSES["savings"] + 103).tolist()
