"""`Action`, which declares one thing that a person can do to their row of a table."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from agency._util.checks import as_whole, is_count, is_number, shown
from agency.declarations import Terms
from agency.table.says import ReadColumn, is_template, wording

_MOST_UNITS = 10**12  # so that floats count them exactly


@dataclass(frozen=True)
class Action:
    """One thing that a person can do to change their row of a table.

    Several arguments may be a function, such as `lambda s: s["debt"] >= 500`. It reads whole
    columns by name, as from a DataFrame, and returns a value for each row. Every function sees the
    rows as they were before the action.

    Parameters
    ----------
    name : str
        The action's name in plans and reports.
    add : dict, optional
        Maps a column to what is added to it, which is a value or a function. It can add to a
        number, a Decimal, a date or a duration, or move an ordered category by some levels.
    set : dict, optional
        Maps a column to its new value, or to a function that gives it. None clears the column.
        Give `add`, `set` or both.
    when : callable, optional
        Says who may take the action. It may read columns that the model does not see.
    cost : float, default 1
        What each attempt takes from the budget. It is one positive number for everyone.
    chance : float or callable, default 1
        The probability of success. A failure pays the cost and changes nothing.
    tries : int, optional
        The most attempts, whether or not they succeed. By default there is no limit.
    missing : {"keep", "forbid"}, optional
        What to do for someone whose missing value blocks a change. "keep" leaves that column as it
        is and changes the others, and "forbid" does not allow the action. By default it is an
        error, unless the action would change nothing else, in which case it is not allowed.
    up_to : int, optional
        Makes the action an *amount*. A person takes it at most once, for any whole number of units
        from 1 to `up_to`, and `add` and `cost` are for one unit. It cannot go with `set`, `chance`
        or `tries`.
    unit : str, optional
        The name of an amount's units, in the plural, such as "dollars".
    description : str, optional
        What the action does and who may take it. An audit's report prints this, since it cannot
        read a function.
    monotone : bool, default False
        Declares that more units of this amount never make the score worse, whatever else the
        person does. Given a threshold, a few queries can then prove which recourse plan is the
        cheapest, or that there is none.
    says : str or callable, optional
        The action's wording in `describe`. It is a template such as "pay ${amount:,} off your
        cards", or a function of the amount. Without `up_to`, the amount is the number of repeats.
        A template may also show any column, as in "cut your debt from {before[debt]} to
        {after[debt]}".

    Raises
    ------
    ValueError
        If an argument is invalid, or two cannot go together. `from_table` checks the columns.

    See Also
    --------
    from_table : Make an MDP from a DataFrame, a model and a list of actions.
    describe : Put each person's plan into a sentence.

    Notes
    -----
    **Where an action is allowed.** It may be repeated, but not where it would change nothing, go
    beyond the range of a column's dtype, or break the `bounds` of `from_table`. Nor is it allowed
    where `chance` gives 0. To set a level that no row has, list it in a category dtype. To keep a
    special code, such as -9 for "no record", from moving, exclude those people with `when`, since
    a bound would allow a move towards its range.

    **Functions.** A row's value must depend on that row alone, or `from_table` raises an error, so
    work out any mean or rank beforehand. Integers reach a function as 64-bit ones.

    **Missing values.** In `when`, a comparison with a missing value is false. A function in `set`
    may copy a missing value that it reads. Any other missing result, as from `Series.map`, means
    that the action is not allowed, and so does a missing `chance`.

    **Costs and attempts.** A budget may be at most 1,000 times the smallest cost, and may buy at
    most 10**15 units. Costs are summed to 15 digits, so three of 0.1 fit in 0.3. For costs that
    vary, see "Costs that differ by person" in docs/recipes.md. Every call starts with all of the
    `tries`, so if someone comes back after a failure, record that in a column that `when` reads.

    **Amounts.** A plan shows an amount as (name, units), and elsewhere it goes by its name. Units
    are whole, so make the unit smaller for fractions. `when` is checked once, before the step.
    The default policy tries every combination of amounts if there are at most 20,000, with at most
    400,000 steps between them, and otherwise searches. `Exact` tries up to 1,000 for each of its
    `megabytes`, or raises an error. `Curves` reads each curve at up to 50 points. The other
    policies choose from a grid of 8 evenly spaced amounts, and may overrate a cost that is tiny or
    cut short by a bound, so keep `up_to` realistic.

    The default policy's search draws up to 5,120 sets of amounts, in batches around the best so
    far. It does so again after up to seven outcomes of stochastic actions. If it finds recourse and
    no action can fail, it makes up to 20,000 more queries to prove which plan is the cheapest.
    Someone for whom it finds no recourse is undecided, and not locked out.

    **Monotone amounts.** The default policy and `Exact` use the declaration for branch and bound,
    and `proven` then rests on it. For each 500 people it is tested on up to 64 scans along each
    amount, and on the rows that the search scores. It is an error if more units score worse, or if
    a plan is approved where the declaration had ruled that out. A sample can miss a narrow dip, so
    declare only what the model's construction ensures. In our tests, with LightGBM 4.7, XGBoost
    3.2, CatBoost 1.2 and scikit-learn 1.9, these settings broke a model's monotone constraints:

    - LightGBM: the advanced method with missing values, `linear_tree`, `zero_as_missing`, or more
      than two classes.
    - XGBoost: absolute error, quantiles, or more than two classes.
    - CatBoost: two categorical columns, `RMSEWithUncertainty` or `MultiQuantile`.
    - scikit-learn: absolute error or quantiles.

    Stochastic actions are no obstacle: they come first, and the proof finds the cheapest amounts
    after each of their outcomes. But the declaration is neither used nor tested without `reach`,
    or where the order of steps may matter, which is in these cases:

    - Another action's function reads a column that the amount changes, or the other way round. So
      guard savings with a bound, and not with `when`.
    - Another action changes one of its columns, other than by adding a number.
    - Two actions move one of its columns in opposite directions, and that column has a bound,
      levels or a narrow integer dtype.
    - A bounded derived column is changed both by a monotone amount and by another kind of action.

    The proof also gives way to a search if a derived bound forbids a row that it needs, or after
    5,000 regions (with `Exact`, 250 for each megabyte). That happens if fine amounts help about
    equally, or draw on one pot that runs out. Larger units make the proof smaller, but it then
    holds only for those units: in units of $50, someone who owes $20 cannot pay it off. So check
    anyone who is locked out again with fine units.

    **Wording.** With `up_to`, a template must show `amount` or `after`. Use a function for
    plurals. A target is never rounded back towards the start: `{after[util]:.0%}` gets as many
    more digits as the plan's value needs, and a date format that hides the day gets the whole
    date. A monotone amount's target is rounded onwards instead, if it is the template's only field
    for `amount` or `after`, the larger amount stays within `up_to` and every bound, and no later
    step reads or changes a column that the amount changes. That may cost a little more than the
    plan does.

    Examples
    --------
    >>> import agency as ag
    >>> repay = ag.Action("repay", add={"debt": -500}, when=lambda s: s["debt"] >= 500)
    >>> repay.cost
    1

    An action that can fail, and may be tried once:

    >>> ask = ag.Action("ask for a raise", add={"income": 3000}, chance=0.3, tries=1)

    An amount, of which the plan chooses the size:

    >>> import pandas as pd
    >>> pay = ag.Action("pay", add={"debt": -1}, cost=0.01, up_to=900, unit="dollars")
    >>> people = pd.DataFrame({"debt": [900]})
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], actions=[pay])
    >>> ag.advise(mdp, people, budget=5, reach=-600)["plan"][0]
    (('pay', 301),)
    """

    name: str
    _: KW_ONLY
    add: Mapping[Any, Any] = field(default_factory=dict)
    set: Mapping[Any, Any] = field(default_factory=dict)
    when: Callable[[Any], Any] | None = None
    cost: float = 1
    chance: float | Callable[[Any], Any] = 1
    tries: int | None = None
    missing: Literal["forbid", "keep"] | None = None
    up_to: int | None = None
    unit: str | None = None
    description: str = ""
    monotone: bool = False
    says: str | Callable[[int], str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tries", as_whole(self.tries))
        object.__setattr__(self, "up_to", as_whole(self.up_to))
        problem = (
            _problem_with_text(self)
            or _problem_with_cost(self.cost)
            or _problem_with_attempts(self)
            or _problem_with_changes(self)
            or _problem_with_amount(self)
            or _problem_with_wording(self)
        )
        if problem:
            raise ValueError(f"Action {self.name!r}: {problem}.")


def terms_of(action: Action, read_column: ReadColumn) -> Terms:
    """What planning needs to know of an action. `read_column` gives a template its values."""
    says = None if action.says is None else partial(wording, action.says, read_column)
    return Terms(
        up_to=action.up_to,
        unit=action.unit or "",
        can_fail=action.chance != 1,
        says=says,
        monotone=action.monotone,
    )


def has_function(action: Action) -> bool:
    """Whether a function of the user's decides what the action does, or who may take it."""
    settings = [action.when, action.chance, *action.add.values(), *action.set.values()]
    return any(map(callable, settings))


# Each of these says what is wrong with some of an action's arguments, or returns None.


def _problem_with_text(action: Action) -> str | None:
    if not isinstance(action.name, str):
        return "the name must be text"
    if not isinstance(action.description, str):
        return "the description must be text"
    return None


def _problem_with_cost(cost: Any) -> str | None:
    if is_number(cost) and cost > 0:
        return None
    given = "a function" if callable(cost) else shown(cost)
    problem = f"cost must be a positive number, as an int or a float, not {given}"
    if callable(cost) or pd.api.types.is_list_like(cost):
        problem += (
            '. A cost is one number for everyone: see "Costs that differ by person" in '
            "docs/recipes.md"
        )
    return problem


def _problem_with_attempts(action: Action) -> str | None:
    chance = action.chance
    if not callable(chance) and not (is_number(chance) and 0 < chance <= 1):
        return f"chance must be above 0 and at most 1, or a function, not {shown(chance)}"
    if action.tries is not None and not is_count(action.tries):
        return f"tries must be a whole number of at least 1, not {shown(action.tries)}"
    return None


def _problem_with_changes(action: Action) -> str | None:
    if not isinstance(action.add, Mapping) or not isinstance(action.set, Mapping):
        return "add and set must be dicts from column to value"
    if not action.add and not action.set:
        return "it changes nothing; give add or set"
    for column in action.add:
        if column in action.set:
            return f"column {column!r} is in both add and set"
    if action.when is not None and not callable(action.when):
        return "when must be a function, such as lambda s: s['savings'] >= 500"
    if action.missing not in (None, "forbid", "keep"):
        return f"missing must be 'forbid' or 'keep', not {shown(action.missing)}"
    return None


def _problem_with_amount(action: Action) -> str | None:
    if action.up_to is not None:
        if not (is_count(action.up_to) and action.up_to <= _MOST_UNITS):
            return f"up_to must be a whole number from 1 to 10**12, not {shown(action.up_to)}"
        if action.set or action.chance != 1 or action.tries is not None:
            return (
                "up_to cannot go with set, chance or tries; an amount is added once, without fail"
            )
    if action.unit is not None and (action.up_to is None or not isinstance(action.unit, str)):
        return "unit must be text, and needs up_to"
    if not isinstance(action.monotone, bool | np.bool_) or (action.monotone and not action.up_to):
        return "monotone must be True or False, and True needs up_to"
    return None


def _problem_with_wording(action: Action) -> str | None:
    if action.says is None or callable(action.says) or is_template(action.says, action.up_to):
        return None
    return (
        "says must be a function, or text whose only braces are {amount}, "
        "{before[column]} and {after[column]}. With up_to it needs amount or after"
    )
