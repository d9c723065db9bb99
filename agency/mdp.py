"""The agency MDP: a person's options, and the reward that a decision attaches to them.

A person in state s takes an action a, and moves to s' ~ T(s, a). The only reward is the
decision D on the last state:

    R(s) = D(s) if end(s), else 0                                                 (Eq. 1)

A policy pi names an action for each state, and H_pi(s) is the distribution of the last state for
someone who starts at s and follows it. An action is incentivised if it starts the best policy:

    a* = pi*(s),   pi* = argmax over pi of E[D(s_final)],  s_final ~ H_pi(s)      (Eq. 3)

The numbers are those of the paper's poster; Eq. 2 is in `policies/base.py`. The poster writes max
in Eq. 3, where the policy that attains it is meant. We add a budget, and let a person stop at any
time unless `can_stop` is False; both count as `end` in Eq. 1. D need not be positive.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import check_count, check_flags, is_number
from agency.models.scores import Decision

Outcomes = Array | Sequence[tuple[Array | float, Array]]
Bounds = Mapping[Any, tuple[Any, Any]]
Step = str | tuple[str, Any]
"""One step of a plan: an action's name, or its name and a number of units."""

_SUM_ERROR = 1.001e-5  # by which probabilities may miss 1


class Clauses(NamedTuple):
    """Uses of one action that are to be put into words, each for some person's letter."""

    amounts: Array  # (clauses,): the units of an amount, or else the number of repeats
    before: Array  # (clauses, state size)
    after: Array  # (clauses, state size)
    # Where taking more units than planned cannot spoil the plan, a target may be rounded onwards.
    # This takes some clauses and more units for each. It gives a mask of those for which that is
    # harmless and allowed, and their next states.
    exceeded: Callable[[Array, Array], tuple[Array, Array]] | None = None


class Terms(NamedTuple):
    """What is declared of an action, beside its cost."""

    up_to: int | None = None  # the most units, if it has an amount
    unit: str = ""
    can_fail: bool = True
    says: Callable[[Clauses], list[str]] | None = None
    monotone: bool = False


class Layout(Protocol):
    """How `from_table` lays out its states, and the functions that it made for them."""

    changed: frozenset[Any]  # the columns that actions change
    treats_all_alike: bool  # actions ignore a state's first column, which says whose it is
    # `allowed` without the bounds on derived columns, if there are any. Only under such a bound
    # may an amount be allowed though a smaller one is not.
    relaxed: Callable[[Array, Any], Array] | None

    def inputs(self, states: Array) -> pd.DataFrame:
        """The rows that the model sees, with each derived column replaced by its sources."""

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The rows that the model sees, from any such `inputs`."""

    def obstacles(self) -> dict[str, str]:
        """The monotone amounts whose place in a plan may matter, each with the cause in words."""

    def columns_of(self, action: str) -> list[int] | None:
        """The columns of a state that an action has read or may change. None if that is all."""

    def unaffected_by(self, action: str) -> frozenset[str]:
        """The actions that are allowed, work and are worded alike after any amount of this one."""

    def adopt(self, states: Array, source: Any) -> Array | None:
        """Another layout's states in this one's terms. None if they cannot be."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MDP:
    """A person's options, as functions over a batch of states: a float array (n, state size).

    The library tracks the remaining budget itself. A sequence ends when the person stops,
    when `end` says so, or when no allowed action is affordable.

    - `actions` are the actions' names.
    - `start(people)` turns a table of people into their states.
    - `transition(states, action)` gives the next states. Under chance it gives a list of pairs
      (probability, next states), with success first.
    - `observe(states)` gives the table of rows that the model sees.
    - `decision(rows)` gives one score for each row. It is D in Eq. 1.
    - `allowed(states, action)` says in which states the action may be taken. By default it always
      may.
    - `end(states)` says in which states the decision is taken at once.
    - `costs` maps an action to what it takes from the budget. The default is 1.
    - `outcomes` is the most outcomes that any action has, so 1 means that there is no chance.
    - `can_stop` is False if a person must go on acting while the budget lasts, as when time passes.
    - `maximize` is False if a lower score is better.
    - `people` is a sample of the population. It is LIME's background, and what DQN trains on.
    - `bounds` maps an observed column to (low, high). The probes of `Lime` and `Gradient` stay
      inside them. They forbid no action, since that is the job of `allowed`.
    - `gradient(rows)` gives the score's slope in each observed column, if the model offers that.

    >>> import pandas as pd
    >>> import agency as ag
    >>> walk = ag.MDP(
    ...     actions=["left", "right"],
    ...     start=lambda people: people[["x"]].to_numpy(float),
    ...     transition=lambda states, action: states + (1 if action == "right" else -1),
    ...     observe=lambda states: pd.DataFrame({"x": states[:, 0]}),
    ...     decision=lambda rows: -((rows["x"] - 2) ** 2),
    ... )
    >>> ag.advise(walk, pd.DataFrame({"x": [0]}), budget=5)["plan"][0]
    ('right', 'right')
    """

    actions: Sequence[str]
    start: Callable[[pd.DataFrame], Array]
    transition: Callable[[Array, str], Outcomes]
    observe: Callable[[Array], pd.DataFrame]
    decision: Decision
    allowed: Callable[[Array, str], Array] | None = None
    end: Callable[[Array], Array] | None = None
    costs: Mapping[str, float] = field(default_factory=dict)
    outcomes: int = 1
    can_stop: bool = True
    maximize: bool = True
    people: pd.DataFrame | None = None
    bounds: Bounds = field(default_factory=dict)
    gradient: Callable[[pd.DataFrame], Array] | None = None

    # The library fills these in. `from_table` gives the first two.
    terms: Mapping[str, Terms] = field(default_factory=dict)
    layout: Layout | None = None
    banned: frozenset[str] = frozenset()  # actions that nobody may take

    def __post_init__(self) -> None:
        object.__setattr__(self, "actions", tuple(self.actions))
        check_count("outcomes", self.outcomes)
        check_flags(self, "maximize", "can_stop")
        if not self.actions:
            raise ValueError("Give at least one action.")
        for name, count in Counter(self.actions).items():
            if count > 1:
                raise ValueError(f"Action {name!r}: duplicate name; {count} actions have it.")
        for name, cost in self.costs.items():
            if name not in self.actions or not is_number(cost) or cost <= 0:
                raise ValueError(
                    f"Action {name!r}: a cost needs a listed action and a positive number."
                )

    @property
    def sign(self) -> int:
        """What turns a score into a *utility*, of which more is always better."""
        return 1 if self.maximize else -1

    @cached_property
    def amounts(self) -> dict[str, int]:
        """The `up_to` of each action that has an amount."""
        return {name: own.up_to for name, own in self.terms.items() if own.up_to}

    def layout_of(self, *functions: str) -> Layout | None:
        """The layout, unless one of these functions has been replaced by another than its own."""
        is_own = all(getattr(self, name) == getattr(self.layout, name, None) for name in functions)
        return self.layout if is_own else None

    def states_of(self, people: pd.DataFrame) -> Array:
        states = np.asarray(self.start(people), float)
        if states.ndim != 2 or len(states) != len(people):
            raise ValueError(
                f"start must give one row of numbers a person, not shape {states.shape}."
            )
        return states

    def inputs(self, states: Array) -> pd.DataFrame:
        """The columns that an explainer may vary freely, before it has its rows `completed`."""
        layout = self.layout_of("observe")
        return layout.inputs(states) if layout else self.observe(states)

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return layout.completed(inputs) if (layout := self.layout_of("observe")) else inputs

    def split(self, step: Any) -> tuple[Any, Any]:
        """A step's action and units. Without amounts it is all name, even if that is a tuple."""
        return tuple(step) if self.amounts and isinstance(step, tuple | list) else (step, 1)

    def may_take(self, states: Array, step: Step) -> Array:
        """(n,) bool: the sequence has not ended, and the step is allowed."""
        name, units = self.split(step)
        if self.end is None and self.allowed and name not in self.banned and len(states):
            return _flags("allowed", self.allowed(states, step), len(states))  # type: ignore[arg-type]
        able = np.full(len(states), name not in self.banned)
        if self.end is not None and able.any():
            able = ~_flags("end", self.end(states), len(states))
        if self.allowed is None or not able.any():
            return able
        if not able.all():
            states, step = states[able], (name, units[able]) if np.ndim(units) else step
        able[able.copy()] = _flags("allowed", self.allowed(states, step), len(states))  # type: ignore[arg-type]
        return able

    def outcomes_of(self, states: Array, step: Step) -> list[tuple[Array, Array]]:
        """T(s, a): pairs of probabilities and next states, success first."""
        result, name = self.transition(states, step), self.split(step)[0]  # type: ignore[arg-type]
        if isinstance(result, np.ndarray):
            outcomes = [(np.ones(len(states)), result)]
        else:
            outcomes = [(np.ones(len(states)) * chance, after) for chance, after in result]
            chances = np.array([chance for chance, _ in outcomes])
            if not (chances >= 0).all() or not (abs(chances.sum(axis=0) - 1) <= _SUM_ERROR).all():
                raise ValueError(f"Action {name!r}: probabilities must be at least 0 and sum to 1.")
        if len(outcomes) > self.outcomes:
            raise ValueError(f"Action {name!r} has chance: pass outcomes={len(outcomes)} to MDP.")
        if any(after.shape != states.shape for _, after in outcomes):
            raise ValueError(f"Action {name!r}: next states must have the shape {states.shape}.")
        return outcomes

    def __repr__(self) -> str:
        return f"<MDP: {len(self.actions)} actions, {'maximize' if self.maximize else 'minimize'}>"


def _flags(function: str, answer: Any, count: int) -> Array:
    if answer is None or np.shape(answer) not in [(), (count,)]:
        raise ValueError(f"{function} must return True or False for each state.")
    return np.full(count, answer, bool)


def check_mdp(mdp: object) -> None:
    if not isinstance(mdp, MDP):
        raise TypeError(f"Expected an MDP, not {type(mdp).__name__}. Make one with from_table.")
