"""A plan stays with its person, however the table of people is sorted or cut."""

import numpy as np
import pandas as pd
import pytest
from recursion import Mixed

import agency as ag

PEOPLE = pd.DataFrame({"debt": [3000, 500, 9000, 4000]})
ACTIONS = [ag.Action("repay", add={"debt": -500}), ag.Action("settle", add={"debt": -1000}, cost=4)]
MDP = ag.from_table(PEOPLE, lambda rows: 700 - rows["debt"] / 50, actions=ACTIONS)
DEBT_AFTER = np.array(
    [2000, 500, 9000, 2000]
)  # the first debt below 2,500, if four steps get there
LABELS = {
    "numbers": PEOPLE.index,
    "text": pd.Index(list("dbca")),
    "pairs": pd.MultiIndex.from_product([["x", "y"], [2, 1]]),
    "dates": pd.date_range("2026-01-01", periods=4),
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("order", [[1, 0, 3, 2], [3, 1], [2]])
@pytest.mark.parametrize("whole", [True, False])
def test_plans_are_matched_by_label(labels, order, whole):
    people = PEOPLE.set_axis(LABELS[labels])
    advice = ag.advise(MDP, people, 4, reach=650)
    plans = advice if whole else advice["plan"]
    some = people.take(order)
    assert ag.apply(MDP, some, plans)["debt"].tolist() == DEBT_AFTER[order].tolist()
    assert ag.assess(MDP, some, plans)["after"].tolist() == (700 - DEBT_AFTER[order] / 50).tolist()
    assert ag.describe(MDP, some, plans).equals(ag.describe(MDP, people, plans).take(order))


def test_plans_with_other_labels_or_none_go_by_position():
    plans = [["repay"], [], ["settle"], []]
    for people, given in [
        (PEOPLE[::-1], plans),
        (PEOPLE[::-1], pd.Series(plans, list("abcd"))),
        (PEOPLE[::-1].set_axis([7, 7, 0, 1]), pd.Series(plans)),
    ]:
        assert ag.apply(MDP, people, given)["debt"].tolist() == [3500, 9000, -500, 3000]


def test_repeated_labels_in_another_order_are_an_error():
    people = PEOPLE.set_axis(list("aabb"))
    with pytest.raises(ValueError, match="some labels repeat"):
        ag.apply(MDP, people[::-1], ag.advise(MDP, people, 4, reach=650))


@pytest.mark.parametrize("call", [ag.apply, ag.assess, ag.describe])
def test_a_person_column_that_disagrees_is_an_error_whose_cure_works(call):
    plans = ag.alternatives(MDP, PEOPLE, 4, reach=650)
    assert plans["person"].tolist() == [0, 0, 1, 3]
    with pytest.raises(ValueError, match=r'people.loc\[plans\["person"\]\]'):
        call(MDP, PEOPLE, plans)
    cured = PEOPLE.loc[plans["person"]]
    assert call(MDP, cured, plans).equals(call(MDP, cured, list(plans["plan"])))


def test_the_row_numbers_of_compare_are_not_taken_for_labels():
    people = PEOPLE.sort_values("debt")
    table = ag.compare(MDP, people, {"best": None}, [4], reach=650, plans=True)
    with pytest.raises(ValueError, match="Pass that whole table"):
        ag.apply(MDP, people, table["plan"])
    for plans in (table, table.set_index("person")["plan"][::-1]):
        assert ag.apply(MDP, people, plans)["debt"].tolist() == [500, 2000, 2000, 9000]


def test_the_people_may_have_a_column_called_person():
    people = PEOPLE.assign(person=["Ann", "Bo", "Cy", "Di"])
    joined = ag.advise(MDP, people, 4, reach=650).join(people["person"])
    assert ag.apply(MDP, people[::-1], joined)["debt"].tolist() == DEBT_AFTER[::-1].tolist()


POLICIES = [
    None,
    ag.Exact(),
    ag.MCTS(30, prove=False),
    ag.Beam(2),
    ag.Curves(),
    ag.Greedy(),
    ag.Gradient(),
    ag.Lime(samples=100),
    ag.Random(),
]


def every_answer(mdp, people, advice, policy, reach):
    """What each public call says of these people, with their labels as the index."""
    options = {"policy": policy, "seed": 3}
    compared = ag.compare(mdp, people, {"it": policy}, [1, 1.7], plans=True, seed=3)
    report = ag.audit(mdp, people, 1.7, reach=reach, lime_people=0, **options)
    return [
        ag.advise(mdp, people, 1.7, reach=reach, **options).drop(columns="queries"),
        compared.set_index("person").drop(columns="queries"),
        ag.incentives(mdp, people, 1.7, **options),
        ag.alternatives(mdp, people, 1.7, reach=reach, count=2, **options).set_index("person"),
        ag.apply(mdp, people, advice),
        ag.assess(mdp, people, advice, reach=reach),
        ag.describe(mdp, people, advice).to_frame(),
        ag.Greedy().predicted_changes(mdp, people),
        report.plans,
    ]


@pytest.mark.parametrize("seed", range(len(POLICIES)))
def test_reordering_or_subsetting_the_people_changes_nobodys_answer(seed):
    problem = Mixed(seed, derived=seed % 2 == 0)
    problem.people = pd.DataFrame(problem.rng.integers(0, 6, (6, 3)), columns=list("abc"))
    mdp = problem.mdp()
    reach = 1.375 + problem.sign / 2
    advice = ag.advise(mdp, problem.people, 1.7, reach=reach)
    together = every_answer(mdp, problem.people, advice, POLICIES[seed], reach)
    for size in (6, 2):
        some = problem.people.sample(size, random_state=seed)
        apart = every_answer(mdp, some, advice, POLICIES[seed], reach)
        for expected, found in zip(together, apart, strict=True):
            expected = expected[expected.index.isin(some.index)]
            found = found.sort_index(kind="stable")
            pd.testing.assert_frame_equal(
                found, expected.sort_index(kind="stable"), check_index_type=False, rtol=1e-12
            )
