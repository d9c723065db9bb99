"""A cardholder's months as an MDP. They start at the end of June, and choose what to pay."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array, Mask, Probabilities, States
from agency.studies.cards.odds import Odds, band
from agency.studies.cards.records import MONTHS, window

PAYMENTS = ["pay nothing", "pay half", "pay the allowance", "pay all there is"]
"""From the least to the most. The last adds what is left over from earlier months."""

# The columns that the model sees. In each history, 1 is the latest month.
_SEEN = [
    "limit",
    "late 1",
    "late 2",
    "late 3",
    "bill 1",
    "bill 2",
    "bill 3",
    "paid 1",
    "paid 2",
    "paid 3",
]

# Positions in a state, which is `_SEEN` followed by three amounts that the model does not see.
_LIMIT = 0
_LATE = 1  # the first of three months, as are the next two
_BILL = 4
_PAID = 7
_ALLOWANCE = 10  # what the person can afford each month
_CHARGES = 11  # what they add to the bill each month
_SAVED = 12  # allowance that is left over from earlier months


def mdp(
    risk: Callable[[pd.DataFrame], np.ndarray],
    odds: Odds,
    people: pd.DataFrame | None = None,
    means: float = 1,
) -> ag.MDP:
    """A month costs 1, and nobody can stop. `people` are LIME's background.

    A person's monthly *allowance* is `means` times their mean payment from April to June, and
    what they do not pay is kept for later. Every month brings their mean new charges of May and
    June, interest included, as far as their limit allows.
    """

    def transition(states: States, action: str) -> list[tuple[Probabilities, States]]:
        late, in_time, in_arrears = _month(states, _payment(states, action), odds)
        return [(1 - late, in_time), (late, in_arrears)]

    return ag.MDP(
        actions=PAYMENTS,
        start=lambda table: _start(table, means),
        transition=transition,
        allowed=_pays_more,
        observe=_observe,
        decision=risk,
        outcomes=2,
        can_stop=False,
        maximize=False,
        people=people,
    )


def _start(people: pd.DataFrame, means: float) -> States:
    seen = window(people, MONTHS[:3]).to_numpy(float)
    bills = seen[:, _BILL : _BILL + 3]
    paid = seen[:, _PAID : _PAID + 3]
    new_charges = bills[:, :2] - bills[:, 1:] + paid[:, :2]  # of June and of May
    charges = new_charges.mean(axis=1).clip(0).round()
    allowance = np.floor(means * paid.mean(axis=1))
    saved = np.zeros(len(seen))
    return np.column_stack([seen, allowance, charges, saved])


def _observe(states: States) -> pd.DataFrame:
    columns = {}
    for name, values in zip(_SEEN, states.T, strict=False):
        columns[name] = values == 1 if name.startswith("late") else values
    return pd.DataFrame(columns)


def _payment(states: States, action: str) -> Array:
    """The amount that an action pays. Nobody pays more than they owe."""
    allowance = states[:, _ALLOWANCE]
    offers: list[Array | int] = [0, allowance // 2, allowance, allowance + states[:, _SAVED]]
    return np.minimum(offers[PAYMENTS.index(action)], states[:, _BILL].clip(0))


def _pays_more(states: States, action: str) -> Mask:
    """Allow a payment only if it comes to more than the level below it."""
    level = PAYMENTS.index(action)
    if level == 0:
        return np.ones(len(states), bool)
    return _payment(states, action) > _payment(states, PAYMENTS[level - 1])


def _month(states: States, paid: np.ndarray, odds: Odds) -> tuple[Probabilities, States, States]:
    """The chance of being late after this payment, and the next states if not late and if late."""
    facts = {
        "late": states[:, _LATE],
        "was late": states[:, _LATE + 1],
        "band": band(states[:, _PAID], states[:, _BILL + 1]),
        "coming band": band(paid, states[:, _BILL]),
    }
    owed = states[:, _BILL] - paid
    unused_credit = (states[:, _LIMIT] - owed).clip(0)
    bill = owed + np.minimum(states[:, _CHARGES], unused_credit)
    in_time = states.copy()
    for first, latest in ((_LATE, 0), (_BILL, bill), (_PAID, paid)):
        # Each history moves back by a month.
        in_time[:, first + 1 : first + 3] = states[:, first : first + 2]
        in_time[:, first] = latest
    in_time[:, _SAVED] += states[:, _ALLOWANCE] - paid
    in_arrears = in_time.copy()
    in_arrears[:, _LATE] = 1
    return odds(facts), in_time, in_arrears


def pay_the_most() -> ag.Rule:
    """The plain habit of paying as much as one can, every month."""
    return ag.Rule(lambda rows, left, allowed: allowed[PAYMENTS[::-1]].idxmax(axis=1))


def roll_forward(
    people: pd.DataFrame, odds: Odds, risk: Callable[[pd.DataFrame], np.ndarray]
) -> pd.DataFrame:
    """Predict July to September from June's state and the payments that each person really made.

    The result has the expected `late`, `bill` and `risk`, for each month and person.
    """
    # A branch is one history of being late or not, as each person's probability and state.
    branches = [(np.ones(len(people)), _start(people, means=1))]
    tables = {}
    for month in MONTHS[3:]:
        paid = people[f"paid {month}"].to_numpy()
        earlier = branches
        branches = []
        for chance, states in earlier:
            late, in_time, in_arrears = _month(states, paid, odds)
            branches += [(chance * (1 - late), in_time), (chance * late, in_arrears)]
        expected = sum(
            chance * np.array([states[:, _LATE], states[:, _BILL], risk(_observe(states))])
            for chance, states in branches
        )
        tables[month] = pd.DataFrame(np.transpose(expected), people.index, ["late", "bill", "risk"])
    return pd.concat(tables, names=["month", "person"])
