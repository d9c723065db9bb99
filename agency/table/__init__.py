"""`from_table`, which makes an MDP from a DataFrame, a model and a list of actions.

What a user declares:

    action          `Action`
    action_checks   checks that an action suits the table
    formulas        the argument that a user's functions get
    derived         columns that follow from others
    bounds          the range in which a column must stay

The MDP's functions:

    rules           puts the next three together
    states          how rows become states, and back
    transitions     what actions do to those states
    eligibility     who may take each action
    sums            keeps float sums the same in any order
    order           which amounts may come anywhere in a plan

An action's wording in a letter:

    says            fills in its template
    targets         formats the value that a person must reach
    decimals        finds the digits of such values
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, States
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

_TRIED_TOGETHER = 1000  # people on whom the user's functions are tried in one batch
_TRIED_ALONE = 8  # of those, the people on whom they are also tried one at a time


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
    """Make an MDP from a DataFrame, a model and a list of actions.

    In this Markov decision process, each person is a row of the table. They change their row by
    taking actions, and may stop at any time. The model then scores the row. Pass the result to
    `advise`, `audit` and the other calls.

    Parameters
    ----------
    people : DataFrame
        A row for each person. It fixes the columns, their dtypes and their levels, and is LIME's
        background. You can go on to advise these people, or others with the same columns.
    model : estimator, torch module or callable
        A fitted classifier, regressor or Pipeline, or a function from a DataFrame to one score for
        each row, which may be a `BlackBox` or come from `remote`. A classifier's score is the
        probability of `target` or, if it gives no probabilities, the margin by which `target`
        leads. A regressor, a Booster or a statsmodels fit is scored by its `predict`.
    actions : sequence of Action
        What a person can do.
    target : label or int, optional
        For a classifier, the label that is scored. For another model with several outputs, the
        position of one. Leave it out if the model gives a single score.
    bounds : dict, optional
        Maps a column to (low, high), either of which may be None. An action is not allowed if it
        would carry the column beyond a bound, or further beyond it.
    features : sequence, optional
        The columns that the model sees, in its own order. By default they are the columns that it
        was fitted on, or all of them for a function. List them for a torch module, a remote
        service, or a model that was fitted on an array or on other names than the table's.
    maximize : bool, default True
        False if a lower score is better.
    derived : dict, optional
        Maps a column that follows from others, such as a ratio, to its formula, as in
        `{"ratio": lambda s: s["debt"] / s["income"]}`. It is recomputed after every action.
    max_actions : int, optional
        The most different actions that a plan may try. By default there is no limit.

    Returns
    -------
    MDP
        The people's options, and the model that scores the result.

    Raises
    ------
    TypeError
        If `people` is not a pandas DataFrame, an action is not an `Action`, or `model` is neither
        an estimator nor a function. Convert a polars table with `to_pandas()`.
    ValueError
        If an action, a bound or a formula does not suit the table, if the model's columns are in
        doubt, or if `target` does not suit the model.

    See Also
    --------
    Action : One thing that a person can do.
    advise : Find each person's best plan.
    MDP : Write the states and transitions yourself.

    Notes
    -----
    **Scores must repeat.** A model must give a row the same score whatever else is in its batch.
    A function that calls `get_dummies` or subtracts a mean does not, so fix the categories and
    work out the mean beforehand. To check this, a call that plans makes 16 more queries for each
    500 people. It scores 9 rows again among 6 varied rows of `people`, who need not be the ones
    advised, and then one of those 15 alone. It also asks again about the first and last rows of
    the 8 most promising plans. A table whose rows all share a category cannot show a dependence on
    that category. If every score is a float32, a gain of under a millionth of the score (and under
    1/16) counts as none, since the last bits may change with the batch.

    **What the model gets** is a DataFrame of its `features`, with their dtypes. Columns that no
    action changes reach it bit for bit. Sums of floats are rounded to between 11 and 14 digits, so
    that the order of steps does not matter. Simple fractions add up exactly, so twelve steps of
    1/12 make 1. That holds for denominators up to 10,000, and for a function's steps if they are
    such fractions on the table's own rows. `Lime` and `Gradient` treat dates, durations and
    Decimals as unordered levels.

    A torch module gets one tensor, with booleans as 0 and 1 and categories as their codes. A copy
    is run in evaluation mode. Put any scaling, one-hot coding or softmax inside the module, so
    that its gradients are in your columns' units.

    **Features** are found even inside a wrapper. A model that keeps no names gets the whole table
    if it is seen, on 32 rows, to pick its columns by name. Otherwise `features` needs a column for
    each of the model's. A renamed column may stand in for one that the table lacks, but a name
    that the model knows, in any case or spacing, must be in its own position.

    **Derived columns** are seen by the model, `when`, `bounds`, `apply`, `steps` and the audit. No
    action may change one, and its formula may not read other people's rows. If the table has the
    column already, the formula must agree with it to about five digits, so if the column is
    rounded, round it in the formula too. The model gets the table's own value until an action
    changes what the formula gives. `Lime` and `Gradient` vary the columns that it follows from,
    and `Gradient` then uses no autograd. If the model was fitted after `add_constant` or
    `get_dummies`, keep your table as it is and derive those columns, as in
    `derived={"const": lambda s: 1.0, "home_own": lambda s: s["home"] == "own"}`.

    Every policy keeps to `max_actions`, but only the planners look ahead to it.

    **Models that decide by something other than their score** raise an error, here or when they
    are first queried. A function of your own is taken at its word. These are the cases, each with
    what to pass instead:

    - Several outputs that are not the classes' probabilities or log-probabilities, unless
      scikit-learn knows the model as a regressor: take their softmax, or return only the wanted
      output if each stands alone.
    - A classifier's `predict`, or an XGBoost Booster that answers with labels: a model that gives
      probabilities.
    - An XGBoost Booster that stopped early: `booster[: booster.best_iteration + 1]`.
    - A classifier that is a bare `CatBoost`: a function that asks it for
      `prediction_type="Probability"`.
    - A statsmodels fit with an offset or an exposure: a function that gives that to `predict`.
    - A classifier with a rule of its own, whose `predict` denies the end of a recourse plan: its
      threshold as `reach`, or the `reach` that the error gives. It has such a rule if `predict`
      differs from its likeliest class, on the plans or on 300 rows of the table, as with a tuned
      threshold or an `SVC`.
    - A classifier that approves at exactly its threshold, if that is `reach` and a row scores it:
      a `reach` just short of it, such as `np.nextafter(0.6, 0)`.

    Two mistakes cannot be seen. An XGBoost Booster forgets a code for missing values, such as
    `missing=-9`, so pass the `XGBClassifier` or `XGBRegressor`, or a function that builds the
    `DMatrix`. A booster's `init_score` or `base_margin` is also left out of its score.

    **Thresholds.** A `reach` that is stricter than a classifier's threshold is a safety margin,
    and is allowed. It counts as one if `predict` also approves a worse score, or if the classifier
    shows no rule of its own and holds no such number among its settings. An ordinary classifier
    gives a tie at 0.5, or at a margin of 0, to its first class. Where that approves the person,
    their score is moved by its last bit, so `reach=0.5` agrees with `predict` whichever class is
    `target`. With three or more classes, one can win with less than half. To ask whether the
    prediction can change, score the margin by which `target` beats the best other class, and pass
    `reach=0`.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [1500, 200]})
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], bounds={"debt": (0, None)},
    ...                     actions=[ag.Action("repay 500", add={"debt": -500})])
    >>> ag.advise(mdp, people, budget=2)["after"].tolist()
    [-500.0, -200.0]
    """
    people = checked_table(people).copy()
    actions = list(actions)
    if not all(isinstance(action, Action) for action in actions):
        raise TypeError("actions must be a list of agency.Action.")
    if max_actions is not None:
        max_actions = as_whole(max_actions)
        check_count("max_actions", max_actions)
    decision, gradient = as_decision(model, target, maximize)

    derived_columns = Derived(derived or {}, with_categories(people))
    _add_derived_columns(people, derived_columns)
    features = seen_columns(model, people, features)
    rules = Rules(people, features, actions, bounds or {}, max_actions, derived_columns)
    is_stochastic = any(action.chance != 1 for action in actions)
    mdp = DeclaredMDP(
        actions=[action.name for action in actions],
        costs={action.name: action.cost for action in actions},
        outcomes=2 if is_stochastic else 1,
        start=rules.start,
        allowed=rules.allowed,
        transition=rules.transition,
        observe=rules.observe,
        decision=decision,
        gradient=None if derived else gradient,  # autograd knows nothing of the formulas
        maximize=maximize,
        people=people,
        bounds=bounds or {},
        terms={action.name: terms_of(action, rules.column) for action in actions},
        layout=rules,
    )
    _check_functions(mdp, rules, people)
    return mdp


def _add_derived_columns(people: pd.DataFrame, derived: Derived) -> None:
    """Add the derived columns that the table lacks, in place."""
    batch = derived.of_table(with_categories(people))
    for name in derived.formulas:
        if name not in people:
            people[name] = batch.column(name).set_axis(people.index)


def _check_functions(mdp: MDP, rules: Rules, people: pd.DataFrame) -> None:
    """Raise an error if a formula or an action treats a person differently in another batch."""
    states = rules.start(people.head(_TRIED_TOGETHER))
    functions: dict[str, Callable[[States], Array]] = {
        f"derived[{name!r}]": partial(_encoded_column, rules, name, Column(people[name]))
        for name in rules.derived.formulas
    }
    with_functions = [name for name, action in rules.actions.items() if has_function(action)]
    functions |= effects(mdp, with_functions)
    check_row_independence(mdp, states, functions, _TRIED_ALONE)


def _encoded_column(rules: Rules, name: Any, column: Column, states: States) -> Array:
    """(states, 1): a column as finite floats."""
    values = column.encode(rules.column(states, name))
    return np.nan_to_num(values)[:, None]
