"""An agency MDP from a DataFrame, a model and a list of actions.

action     what a user declares
says       an action's own wording
targets    how that wording shows the value to reach
decimals   the digits of such values
states     how rows become states, and back
rules      what actions do to those states, and who may take them
order      which amounts may come anywhere in a plan
formulas   what an action's functions are given
derived    columns that follow from others
sums       keeps float sums the same in any order
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import as_whole, check_count, checked_table
from agency._util.columns import Column
from agency._util.row_independence import check_row_independence, effects
from agency.mdp import MDP, Bounds, DeclaredMDP
from agency.models.decisions import as_decision
from agency.models.fitted_columns import seen_columns
from agency.table.action import Action, has_function, terms_of
from agency.table.derived import Derived
from agency.table.rules import Rules
from agency.table.states import with_categories

__all__ = ["Action", "from_table"]

_TRIED_TOGETHER, _TRIED_ALONE = 1000, 8  # people


def from_table(
    people: pd.DataFrame,
    model: Any,
    *,
    actions: Sequence[Action],
    target: Any = None,
    bounds: Bounds | None = None,
    features: Sequence[Any] | None = None,
    maximize: bool = True,
    derived: Mapping[Any, Callable[[Any], Any]] | None = None,
    max_actions: int | None = None,
) -> MDP:
    """The MDP in which people change a row of `people` by `actions`, and `model` scores it.

    `people` gives the columns, dtypes, levels and LIME's background. `model` is a fitted
    estimator, a torch module, or a function from a DataFrame to one score a row; for a
    classifier, the score is the probability of the label `target`, or its margin if there are no
    probabilities. A model with one output for each class takes a position as `target`.
    `bounds` maps a column to (low, high), and forbids actions that carry it past, or further
    past, either. The model sees `features`: by default the columns that it was fitted on, or all
    of them if it is a function. A model that keeps no names, or a service, needs them listed.
    `derived` maps a column, such as a ratio, to the function by which it follows from others.
    `max_actions` is the most different actions that a plan may try.

    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [1500, 200]})
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], bounds={"debt": (0, None)},
    ...                     actions=[ag.Action("repay 500", add={"debt": -500})])
    >>> ag.advise(mdp, people, budget=2)["after"].tolist()
    [-500.0, -200.0]
    """
    people, actions = checked_table(people).copy(), list(actions)
    if not all(isinstance(action, Action) for action in actions):
        raise TypeError("actions must be a list of agency.Action.")
    if max_actions is not None:
        check_count("max_actions", max_actions := as_whole(max_actions))
    decision, gradient = as_decision(model, target, maximize)
    follows = Derived(derived or {}, plain := with_categories(people))
    batch = follows.of_table(plain)
    for name in (name for name in follows.formulas if name not in people):
        people[name] = batch.column(name).set_axis(people.index)
    features = seen_columns(model, people, features)
    rules = Rules(people, features, actions, bounds or {}, max_actions, follows)
    mdp = DeclaredMDP(
        actions=[action.name for action in actions],
        costs={action.name: action.cost for action in actions},
        outcomes=1 + any(action.chance != 1 for action in actions),
        start=rules.start,
        allowed=rules.allowed,
        transition=rules.transition,
        observe=rules.observe,
        decision=decision,
        gradient=None if derived else gradient,  # which knows nothing of the formulas
        maximize=maximize,
        people=people,
        bounds=bounds or {},
        terms={action.name: terms_of(action, rules.column) for action in actions},
        layout=rules,
    )
    states = rules.start(people.head(_TRIED_TOGETHER))
    encoded = {n: partial(_encoded, rules, n, Column(people[n])) for n in follows.formulas}
    formulas = {f"derived[{name!r}]": function for name, function in encoded.items()}
    functions = effects(mdp, [action.name for action in actions if has_function(action)])
    check_row_independence(mdp, states, {**formulas, **functions}, _TRIED_ALONE)
    return mdp


def _encoded(rules: Rules, name: Any, column: Column, states: Array) -> Array:
    return np.nan_to_num(column.encode(rules.column(states, name)))[:, None]
