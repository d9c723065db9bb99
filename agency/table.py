"""An agency MDP from a DataFrame, a model and a list of actions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from agency._checks import is_number
from agency._models import as_decision, seen_columns
from agency._table_rules import Rules, checked_table
from agency.mdp import MDP, Bounds


@dataclass(frozen=True)
class Action:
    """One thing a person can do. All of its changes are worked out from the state before it.

    `add` and `set` map columns to values, or to functions that get whole columns by name.
    `when` is such a function too, and says who may take the action. With probability
    `1 - chance` the action fails, and only its `cost` is paid.

    >>> repay = Action("repay", add={"debt": -500, "cash": -500}, when=lambda s: s["cash"] >= 500)
    >>> repay.cost
    1
    """

    name: str
    _: KW_ONLY
    add: Mapping[Any, Any] = field(default_factory=dict)
    set: Mapping[Any, Any] = field(default_factory=dict)
    when: Callable[[Any], Any] | None = None
    cost: float = 1
    chance: float = 1

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            problem = "the name must be text"
        elif not is_number(self.cost) or self.cost <= 0:
            problem = f"cost must be a positive number, not {self.cost!r}"
        elif not is_number(self.chance) or not 0 < self.chance <= 1:
            problem = f"chance must be above 0 and at most 1, not {self.chance!r}"
        elif not isinstance(self.add, Mapping) or not isinstance(self.set, Mapping):
            problem = "add and set must be dicts from column to value"
        elif not self.add and not self.set:
            problem = "it changes nothing; give add or set"
        elif both := [column for column in self.add if column in self.set]:
            problem = f"column {both[0]!r} is in both add and set"
        elif self.when is not None and not callable(self.when):
            problem = "when must be a function, such as lambda s: s['savings'] >= 500"
        else:
            return
        raise ValueError(f"Action {self.name!r}: {problem}.")


def from_table(
    people: pd.DataFrame,
    model: Any,
    *,
    actions: Sequence[Action],
    target: Any = None,
    bounds: Bounds | None = None,
    features: Sequence[Any] | None = None,
    maximize: bool = True,
) -> MDP:
    """The MDP in which people change a row of `people` by `actions`, and `model` scores it.

    `people` gives the columns, dtypes, levels and LIME's background. `model` is a fitted
    estimator, a torch module, or a function from a DataFrame to one score a row; for a
    classifier, the score is the probability of the label `target`. `bounds` maps a column to
    (low, high), and forbids actions that carry it past, or further past, either. The model sees
    `features`: by default the columns it was fitted on, else all.

    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [1500, 200]})
    >>> mdp = from_table(people, lambda rows: -rows["debt"], bounds={"debt": (0, None)},
    ...                  actions=[Action("repay 500", add={"debt": -500})])
    >>> ag.advise(mdp, people, budget=2)["after"].tolist()
    [-500.0, -200.0]
    """
    people, actions = checked_table(people).copy(), list(actions)
    if not all(isinstance(action, Action) for action in actions):
        raise TypeError("actions must be a list of agency.Action.")
    decision, gradient = as_decision(model, target)
    rules = Rules(people, seen_columns(model, people, features), actions, bounds or {})
    return MDP(
        actions=[action.name for action in actions],
        costs={action.name: action.cost for action in actions},
        outcomes=1 + int(np.any([action.chance < 1 for action in actions])),
        start=rules.start,
        allowed=rules.allowed,
        transition=rules.transition,
        observe=rules.observe,
        decision=decision,
        gradient=gradient,
        maximize=maximize,
        people=people,
        bounds=bounds or {},
    )
