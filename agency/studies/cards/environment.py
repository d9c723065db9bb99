"""A cardholder's months as an MDP. They start at the end of June, and choose what to pay."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import agency as ag
from agency.studies.cards.odds import Odds, band
from agency.studies.cards.records import MONTHS, window

PAYMENTS = ["pay nothing", "pay half", "pay the allowance", "pay all there is"]
"""From the least to the most. The last adds what is left over from earlier months."""

_SEEN = ["limit", *(f"{name} {n}" for name in ("late", "bill", "paid") for n in (1, 2, 3))]
# A state is what the model sees, and then three amounts that it does not. Histories have the
# latest month first.
_LIMIT, _LATE, _BILL, _PAID = 0, 1, 4, 7
_ALLOWANCE, _CHARGES, _SAVED = 10, 11, 12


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

    def transition(states: np.ndarray, action: str) -> list[tuple[np.ndarray, np.ndarray]]:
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


def _start(people: pd.DataFrame, means: float) -> np.ndarray:
    seen = window(people, MONTHS[:3]).to_numpy(float)
    bills, paid = seen[:, _BILL : _BILL + 3], seen[:, _PAID : _PAID + 3]
    charges = (bills[:, :2] - bills[:, 1:] + paid[:, :2]).mean(axis=1).clip(0)
    allowance = np.floor(means * paid.mean(axis=1))
    return np.column_stack([seen, allowance, charges.round(), np.zeros(len(seen))])


def _observe(states: np.ndarray) -> pd.DataFrame:
    columns = dict(zip(_SEEN, states.T, strict=False))
    return pd.DataFrame({n: x == 1 if n.startswith("late") else x for n, x in columns.items()})


def _payment(states: np.ndarray, action: str) -> np.ndarray:
    """Nobody pays more than they owe."""
    allowance = states[:, _ALLOWANCE]
    offers = [0, allowance // 2, allowance, allowance + states[:, _SAVED]]
    return np.minimum(offers[PAYMENTS.index(action)], states[:, _BILL].clip(0))


def _pays_more(states: np.ndarray, action: str) -> np.ndarray:
    """A level that comes to the same amount as the one below it is no further choice."""
    if not (level := PAYMENTS.index(action)):
        return np.ones(len(states), bool)
    return _payment(states, action) > _payment(states, PAYMENTS[level - 1])


def _month(
    states: np.ndarray, paid: np.ndarray, odds: Odds
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chance of being late after this payment, and the next states if not late and if late."""
    facts = {
        "late": states[:, _LATE],
        "was late": states[:, _LATE + 1],
        "band": band(states[:, _PAID], states[:, _BILL + 1]),
        "coming band": band(paid, states[:, _BILL]),
    }
    owed = states[:, _BILL] - paid
    bill = owed + np.minimum(states[:, _CHARGES], (states[:, _LIMIT] - owed).clip(0))
    in_time = states.copy()
    for first, latest in ((_LATE, 0), (_BILL, bill), (_PAID, paid)):
        in_time[:, first + 1 : first + 3], in_time[:, first] = states[:, first : first + 2], latest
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
    """From June, through the payments that each person really made, with no look at what followed.

    For each month and person, it gives the expected `late`, `bill` and `risk`.
    """
    branches, tables = [(np.ones(len(people)), _start(people, means=1))], {}
    for month in MONTHS[3:]:
        paid, earlier, branches = people[f"paid {month}"].to_numpy(), branches, []
        for chance, states in earlier:
            late, in_time, in_arrears = _month(states, paid, odds)
            branches += [(chance * (1 - late), in_time), (chance * late, in_arrears)]
        expected = sum(
            chance * np.array([states[:, _LATE], states[:, _BILL], risk(_observe(states))])
            for chance, states in branches
        )
        tables[month] = pd.DataFrame(np.transpose(expected), people.index, ["late", "bill", "risk"])
    return pd.concat(tables, names=["month", "person"])
