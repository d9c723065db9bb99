"""Actions do what they say, for this person, whoever else is in the table."""

import pandas as pd
import pytest

import agency as ag


def moved(people, action, **options):
    """The table after everyone has tried `action`, and who was allowed to."""
    mdp = ag.from_table(people, len, actions=[action], **options)
    states = mdp.start(people)
    allowed = mdp.allowed(states, action.name)
    states[allowed] = mdp.transition(states[allowed], action.name)
    return mdp.observe(states), allowed.tolist()


BANDS = pd.DataFrame({"band": [1, 2, 0], "pay": 0, "due": pd.Timestamp("2025-01-01")})
RISES = pd.Series([10, 20, 30])


@pytest.mark.parametrize(
    "rise",
    [
        lambda s: RISES.loc[s["band"]],
        lambda s: RISES.rename_axis("band").reindex(s["band"]),
        lambda s: RISES.set_axis(list("abc")).iloc[s["band"]],
        lambda s: (10 * s["band"] + 10).sort_values(),
        lambda s: (10 * s["band"] + 10).sort_values().rename_axis("row"),
    ],
    ids=["look-up", "named look-up", "text labels", "sorted", "sorted and named"],
)
def test_each_value_of_a_function_goes_to_its_row(rise):
    changes = {"pay": rise, "due": lambda s: pd.to_timedelta(rise(s), "D")}
    after, allowed = moved(BANDS, ag.Action("a", add=changes, when=lambda s: rise(s) < 30))
    assert allowed == [True, False, True]
    assert after["pay"].tolist() == [20, 0, 10] and after["due"].dt.day.tolist() == [21, 1, 11]
