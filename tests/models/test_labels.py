"""Scores that begin as small whole numbers are accepted, and real labels are still an error."""

import pandas as pd
import pytest
from worlds import Spy

import agency as ag
from agency import plots

PAY = ag.Action("pay", add={"debt": -1})
TABLE = pd.DataFrame({"debt": range(1000)})
WORST = TABLE.tail(12)


class Scorecard:
    def __init__(self, points):
        self.points = Spy(points)

    def predict(self, rows):
        return self.points(rows)


def world(model, table=TABLE):
    return ag.from_table(table, model, actions=[PAY], features=["debt"])


def chance(rows):
    return (1 - rows["debt"] / 500).clip(0)


CALLS = {
    "advise": lambda mdp: ag.advise(mdp, WORST, 3),
    "incentives": lambda mdp: ag.incentives(mdp, WORST, 3),
    "assess": lambda mdp: ag.assess(mdp, WORST, [["pay"]] * 12),
    "steps": lambda mdp: ag.steps(mdp, WORST[:1], ["pay"] * 12),
    "what_if": lambda mdp: plots.what_if(mdp, WORST[:1], 12, plan=["pay"]),
    "audit": lambda mdp: ag.audit(mdp, WORST, 2, lime_people=0),
}
WRAPS = {
    "bare": lambda service: service,
    "boxed": ag.BlackBox,
    "in a function": lambda service: lambda rows: 100 * service(rows),
    "boxed in a function": lambda service: lambda rows, box=ag.BlackBox(service): box(rows),  # noqa: B008
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("wrap", WRAPS)
def test_the_table_tells_a_probability_of_zero_from_a_label(serve, call, wrap):
    CALLS[call](world(WRAPS[wrap](ag.remote(serve(chance).url))))
    labelled = world(WRAPS[wrap](ag.remote(serve(lambda rows: chance(rows) > 0.5).url)))
    for _ in range(2):
        with pytest.raises(ValueError, match="class labels.*decode="):
            CALLS[call](labelled)


@pytest.mark.parametrize("policy", [None, ag.Greedy()])
def test_the_rows_that_a_call_goes_on_to_score_tell_them_too(policy):
    person = pd.DataFrame({"debt": [99]})
    mdp = world(Scorecard(lambda rows: 100 - rows["debt"]), person)
    assert ag.advise(mdp, person, 30, reach=20, policy=policy)["cost"].item() == 20


def test_hundreds_of_zeros_are_no_reason_to_give_up():
    people = TABLE[600:]
    mdp = world(Scorecard(chance), people)
    assert ag.advise(mdp, people, 150, reach=0.011)["reached"].sum() == 45


def test_labels_are_an_error_before_a_large_call_has_paid_for_its_rows():
    model = Scorecard(lambda rows: rows["debt"] % 2)
    with pytest.raises(ValueError, match="class labels"):
        ag.advise(world(model), TABLE * 1001, 900, reach=5)
    assert model.points.rows < 1000


@pytest.mark.parametrize(("limit", "is_refused"), [(20, True), (30, False)])
def test_the_look_at_the_table_keeps_to_max_queries(limit, is_refused):
    box = ag.BlackBox(Scorecard(chance).predict, max_queries=limit)
    try:
        ag.advise(world(box), WORST, 0)
    except ValueError as error:
        assert is_refused and "class labels" in str(error) and box.queries == limit
    else:
        assert not is_refused and box.queries == 12 + 8 + 3
