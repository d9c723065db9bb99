"""What actions do to the states of a table, and who may take them."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import in_row_order, is_number, shown, unknown
from agency._util.columns import Column
from agency.declarations import Clauses
from agency.mdp import MDP, Bounds, Outcomes, Step
from agency.table.action import Action, has_function
from agency.table.derived import Derived
from agency.table.formulas import Rows, as_numbers
from agency.table.order import obstacles, unaffected_by
from agency.table.says import columns_in, wording
from agency.table.states import States, with_categories
from agency.table.sums import Sums

_TRIED = 1000  # people on whom each action is tried before any query
_ERROR, _SINGLE_ERROR = 1e-14, 1e-6  # a function's relative rounding, in float64 and float32


class _Change(NamedTuple):
    """What an action does to one column, for each state."""

    new: Array
    has_answer: Array | np.bool_
    held_up: Array | np.bool_  # by a missing value, so that the column stays as it was


class Rules(States):
    def __init__(
        self,
        people: pd.DataFrame,
        features: list[Any],
        actions: Sequence[Action],
        bounds: Bounds,
        max_actions: int | None,
        derived: Derived,
    ) -> None:
        self.max_actions = max_actions
        targets = {name for action in actions for name in (*action.add, *action.set)}
        counted = [action.name for action in actions if action.tries or action.up_to or max_actions]
        super().__init__(people, features, targets, counted, derived)
        people, self.actions = with_categories(people), {action.name: action for action in actions}
        self._reads: dict[str, set[Any]] = {name: set() for name in self.actions}
        self._limited = {n: Column(people[n]) for n in derived.formulas if n in bounds}
        self._bounds = {name: self._encoded_bounds(people, name, bounds[name]) for name in bounds}
        # With no function to read the profile, an action does the same whatever the profile is.
        self.treats_all_alike = not any(map(has_function, actions)) and not self._limited
        self.relaxed: Any = partial(self.allowed, is_relaxed=True) if self._limited else None
        for action in actions:
            self._check(action)
        # Try each action once: mistakes show before any query, and we see which columns it reads.
        derived.check(people)
        gaps_first = np.argsort(people.notna().all(axis=1).to_numpy(), kind="stable")
        states = self.start(people.take(gaps_first[:_TRIED]))
        self._read |= derived.sources(*derived.formulas)
        floats = [name for name, column in self._changed.items() if not column.is_whole]
        self._sums = {name: self._sums_in(people[name], states) for name in floats}
        for name in self.actions:
            self.allowed(states, name)
            self.allowed(states[:1], name)  # a function that reads another table fits only one size
            self._check_wording(self.actions[name], states[-1:])  # the last has the fewest gaps
        self._reset_profiles(people, [name for name in people if name in self._read])
        self.start(people)

    def _sums_in(self, values: pd.Series, states: Array) -> Sums:
        """Functions are tried on everyone, since an action may become allowed only later."""
        name = values.name
        constant_steps = []
        computed_steps = []
        for action in self.actions.values():
            if callable(action.add.get(name)):
                # It may fail where `when` forbids it. Any other mistake is reported later.
                with suppress(Exception), warnings.catch_warnings(action="ignore"):
                    steps = self._call(action.name, action.add[name], states)
                    computed_steps.append(as_numbers(steps))
            elif name in action.add:
                constant_steps.append(action.add[name])
        return Sums(self._changed[name].encode(values), constant_steps, computed_steps)

    def _encoded_bounds(self, people: pd.DataFrame, name: Any, pair: Any) -> tuple[float, float]:
        if name not in people:
            raise ValueError(f"bounds: {unknown('column', name, people)}")
        column = (self._changed | self._limited).get(name) or Column(people[name])
        try:
            if not (column.is_ordered or column.is_quantity):
                raise ValueError("only numbers, dates and ordered categories have bounds")
            if any(map(np.ndim, pair)):
                raise ValueError("each bound is one value, for everyone")
            low, high = (column.encode([column.constant(end)]) for end in pair)
            if column.is_below(high, low):
                raise ValueError("low is above high")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"bounds[{name!r}] must be (low, high), not {shown(pair)}: {error}"
            ) from None
        return low[0], high[0]  # NaN where there is none

    def _check(self, action: Action) -> None:
        for name, value in {**action.add, **action.set}.items():
            column = self._changed.get(name)
            if column is None:
                problem = unknown("column", name, self.dtypes)
            elif name in self.derived.formulas:
                problem = f"column {name!r} is derived. Change the columns that it follows from."
            elif isinstance(value, pd.Series | np.ndarray) and value.ndim:
                problem = f"column {name!r} takes one value or a function, not {shown(value)}. "
                problem += "Put those values in a column, and read it with lambda s: s[column]."
            elif name in action.add and not (column.is_ordered or column.is_quantity):
                problem = f"cannot add to {name!r} ({column.dtype}). "
                problem += "Use set, or make it float or an ordered category."
            elif name in action.set and pd.isna(value):
                if column.holds_gaps:
                    continue
                problem = f"column {name!r} ({column.dtype}) cannot hold a missing value."
            elif callable(value) or column.is_quantity:
                continue
            elif (column.is_number or name in action.add) and not is_number(column.constant(value)):
                problem = f"column {name!r} needs a number, not {shown(value)}."
            elif name in action.set and not column.is_number and value not in column.codes:
                problem = f"column {name!r} has an {unknown('level', value, column.levels)}"
                problem += " To use a level that no row has, list it in a category dtype."
            else:
                continue
            raise ValueError(f"Action {action.name!r}: {problem}")

    def _check_wording(self, action: Action, states: Array) -> None:
        """This also notes which columns a template reads, so that the states keep them."""
        try:
            if isinstance(action.says, str) and len(states):
                once = np.ones(1, int)
                wording(action.says, self.column, Clauses(once, states, states))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"Action {action.name!r}: says: {error.args[0]}") from error

    def allowed(self, states: Array, step: Step, is_relaxed: bool = False) -> Array:
        """`when` holds, a try can work, it changes something within bounds, and leaves no gap."""
        name, units = _split(step)
        action = self.actions[name]
        allowed = np.ones(len(states), bool)
        try:
            if action.when is not None:
                holds = np.broadcast_to(self._call(name, action.when, states), len(states))
                allowed = pd.array(holds, dtype="boolean").to_numpy(bool, na_value=False)
                states, units = states[allowed], units[allowed] if np.ndim(units) else units
            allowed[allowed.copy()] = self._can_work(states, action, units, is_relaxed)
        except KeyError as error:
            raise ValueError(f"Action {action.name!r}: {error.args[0]}") from error
        except (AttributeError, TypeError, ValueError) as error:
            if len(states):  # else functions are run only to see what they read, and some need rows
                raise ValueError(f"Action {action.name!r}: {error}") from error
        return allowed

    def _can_work(self, states: Array, action: Action, units: Any, is_relaxed: bool) -> Array:
        changes, within, held_up = np.zeros(len(states), bool), np.ones(len(states), bool), {}
        if action.tries or action.up_to:
            within &= states[:, self._tries[action.name]] < (action.tries or 1)
        if self.max_actions:
            others = [place for name, place in self._tries.items() if name != action.name]
            within &= np.count_nonzero(states[:, others], axis=1) < self.max_actions
        for name in (*action.add, *action.set):
            old, column = states[:, self._position[name]], self._changed[name]
            new, has_answer, held_up[name] = self._change(states, action, name, units)
            within &= has_answer & ~((new < column.low) | (new > column.high))
            if name in self._bounds:
                within &= ~_passes_bounds(column, old, new, *self._bounds[name])
            changes |= (new != old) & ~(np.isnan(new) & np.isnan(old))
        works = changes & within
        if self._limited and not is_relaxed and works.any():
            units = units[works] if np.ndim(units) else units
            works[works.copy()] = self._keeps_derived_bounds(states[works], action, units)
        if callable(action.chance):  # asked last, since its formula may hold only so far
            chance = self._chance(able := states[works], action.name)
            unanswered = able[np.isnan(chance)]
            if action.missing is None and self._reads_gap(action.chance, unanswered).any():
                raise ValueError(
                    "a missing value leaves some people with no chance of success. Fill it in the "
                    'formula, or pass missing="forbid" to deny them the action.'
                )
            works[works.copy()] = chance > 0
        for name, gaps in held_up.items() if action.missing != "keep" else ():
            if action.missing is None and (works & gaps).any():
                raise ValueError(
                    f"a missing value keeps it from changing {name!r} ({self.dtypes[name]}) for "
                    'some people. Pass missing="keep" to leave that column as it is and change the '
                    'others, or missing="forbid" to deny them the action.'
                )
            works &= ~gaps
        return works

    def _keeps_derived_bounds(self, states: Array, action: Action, units: Any) -> Array:
        within, after = np.ones(len(states), bool), self._after(states, action.name, units)
        for name, column in self._limited.items():
            old, new = (column.encode(self.column(own, name)).copy() for own in (states, after))
            new = self._onto_bounds(name, new, column.is_number * _rounding(column, new))
            within &= ~_passes_bounds(column, old, new, *self._bounds[name])
        return within

    def _change(self, states: Array, action: Action, name: Any, units: Any) -> _Change:
        """A function may pass on a gap that it read. Any other gap means that it has no answer."""
        new, old = self._new_values(states, action, name, units), states[:, self._position[name]]
        value, gaps = {**action.add, **action.set}[name], np.isnan(new)
        if not gaps.any() or (name in action.set and not callable(value)):
            return _Change(new, np.True_, np.False_)
        explained = gaps & np.isnan(old) & (name in action.add)
        if callable(value):
            explained[gaps] |= self._reads_gap(value, states[gaps])
        held_up = explained & (name in action.add or not self._changed[name].holds_gaps)
        return _Change(np.where(held_up, old, new), explained | ~gaps, held_up)

    def _reads_gap(self, function: Callable[[Any], Any], states: Array) -> Array:
        read: set[Any] = set()
        if len(states):
            function(self._rows(states, read))
        gaps = [self.column(states, name).isna() for name in read]
        return np.any([np.zeros(len(states), bool), *gaps], axis=0)

    def obstacles(self) -> dict[str, str]:
        sources = self.derived.sources
        reads = {name: sources(*own) for name, own in self._reads.items()}
        unlimited = {n for n, own in self._changed.items() if own.is_wide and n not in self._bounds}
        bounded = {name: sources(name) for name in self._limited}
        return obstacles(list(self.actions.values()), reads, unlimited, bounded)

    def columns_of(self, action: str) -> list[int] | None:
        declared = self.actions.get(action)
        if declared is None:  # it was added to the MDP afterwards
            return None
        names = self.derived.sources(*self._reads[action], *self._limited)
        names.update(declared.add, declared.set)
        # A column that no action changes is in the profile, which is the state's first number.
        columns = {self._position.get(name, 0) for name in names}
        counted = self._tries if self.max_actions else self._tries.keys() & {action}
        columns.update(self._tries[name] for name in counted)
        is_whole_state = len(columns) == 1 + len(self._position) + len(self._tries)
        return None if is_whole_state else sorted(columns)

    def unaffected_by(self, action: str) -> frozenset[str]:
        sources = self.derived.sources
        reads = {
            name: sources(*columns, *columns_in(self.actions[name].says))
            for name, columns in self._reads.items()
        }
        bounded = {name: sources(name) for name in self._limited}
        return unaffected_by(self.actions[action], list(self.actions.values()), reads, bounded)

    def transition(self, states: Array, step: Step) -> Outcomes:
        name, units = _split(step)
        if (place := self._tries.get(name)) is not None:  # with no limit, once is as good as often
            states = states.copy()
            states[:, place] = np.minimum(states[:, place] + 1, self.actions[name].tries or 1)
        if self.actions[name].chance == 1:
            return self._after(states, name, units)
        chance = self._chance(states, name)
        return [(chance, self._after(states, name)), (1 - chance, states)]

    def _chance(self, states: Array, name: str) -> Array | float:
        """NaN where a function has no answer, which does not allow the action."""
        if not callable(chance := self.actions[name].chance):
            return chance
        chances = np.broadcast_to(as_numbers(self._call(name, chance, states)), len(states))
        if len(wrong := chances[(chances < 0) | (chances > 1)]):
            raise ValueError(f"chance must give numbers from 0 to 1, not {wrong[0]:g}.")
        return chances

    def _after(self, states: Array, name: str, units: Any = 1) -> Array:
        action, after = self.actions[name], states.copy()
        for target in (*action.add, *action.set):
            after[:, self._position[target]] = self._change(states, action, target, units).new
        return after

    def _rows(self, states: Array, read: set[Any]) -> Rows:
        return Rows(self.batch(states).column, list(self.dtypes), len(states), read)

    def _call(self, action: str, function: Callable[[Any], Any], states: Array) -> Any:
        result = in_row_order(lambda part: function(self._rows(states[part], self._reads[action])))
        if np.ndim(result) and len(result) not in (1, len(states)):
            raise ValueError(
                f"its function gave {len(result)} values for {len(states)} rows. Read columns "
                "from the function's argument, as in lambda s: s['x'], not from your own table."
            )
        return result

    def _new_values(self, states: Array, action: Action, name: Any, units: Any) -> Array:
        column, old = self._changed[name], states[:, self._position[name]]
        adds = name in action.add
        value = (action.add if adds else action.set)[name]
        is_function = callable(value)
        value = self._call(action.name, value, states) if is_function else column.constant(value)
        if adds and not column.is_ordered:  # dates, durations and Decimals
            if action.up_to is not None:
                value = np.asarray(value, object) * np.asarray(units, object)
            if np.ndim(value) and len(value) == len(old):
                value = pd.Series(value, dtype=object if column.dtype == object else None)
            return column.encode(column.decode(old) + value)
        if not adds and not column.is_number:
            if np.ndim(value) == 0 and value in column.codes:
                return np.full(len(old), column.codes[value], float)
            return np.broadcast_to(column.encode(value if np.ndim(value) else [value]), len(old))
        if not is_number(value):
            value = as_numbers(value)
        if column.is_whole and np.any(np.asarray(value) % 1 > 0):
            raise ValueError(
                f"column {name!r} ({column.dtype}) takes whole numbers. Round, or make it float."
            )
        if not adds:
            new = np.broadcast_to(value, len(old)).astype(float)
            if column.is_single:  # the same float32 is no change
                new = np.where(new.astype("f4") == old.astype("f4"), old, new)
            if column.is_whole or not is_function:
                return new
            return self._onto_bounds(name, new, _rounding(column, np.fmax(abs(old), abs(new))))
        if column.is_whole:
            return old + value * units
        new, rounding_error = self._sums[name].add(old, value * units)
        if column.is_single and is_function:  # the function worked in float32
            half_a_unit = abs(value) / 2
            rounding_error = np.fmax(rounding_error, np.fmin(_rounding(column, old), half_a_unit))
        return self._onto_bounds(name, new, rounding_error)

    def _onto_bounds(self, name: Any, new: Array, rounding_error: Array | float) -> Array:
        for bound in filter(np.isfinite, self._bounds.get(name, ())):
            new[np.abs(new - bound) < rounding_error] = bound
        return new


def declared_actions(mdp: MDP) -> dict[str, Action]:
    """The actions from which `from_table` made this MDP. Any other MDP has none."""
    rules = mdp.layout_of("transition")
    return rules.actions if isinstance(rules, Rules) else {}


def declarations(mdp: MDP) -> dict[str, Any]:
    """What else was given to `from_table`. In any other MDP, bounds forbid nothing."""
    if not isinstance(rules := mdp.layout_of("transition"), Rules):
        return {"bounds": {}}
    derived = list(rules.derived.formulas)
    return {"bounds": mdp.bounds, "derived": derived, "max_actions": rules.max_actions}


def _split(step: Step) -> tuple[str, Any]:
    return (step, 1) if isinstance(step, str) else step


def _rounding(column: Column, values: Array) -> Array:
    """How far out a function's answers may be. Never by 1, while float32 can still count."""
    size = np.nan_to_num(abs(values), posinf=0)
    if not column.is_single:
        return size * _ERROR
    return np.minimum(size * _SINGLE_ERROR, np.maximum(1, np.spacing(size.astype("f4"))))


def _passes_bounds(column: Column, old: Array, new: Array, low: float, high: float) -> Array:
    """Whether a move ends beyond a bound, and further beyond it than it began."""
    below, was_missing = column.is_below, np.isnan(old)
    too_low = below(new, low) & (below(new, old) | was_missing)
    return too_low | below(high, new) & (below(old, new) | was_missing)
