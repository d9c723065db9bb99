"""The agency MDP: a person's options, and the reward that a decision attaches to them.

A person in state s takes an action a, and moves to s' ~ T(s, a). The only reward is the
decision D on the last state:

    R(s) = D(s) if end(s), else 0                                                 (Eq. 1)

A policy pi names an action for each state, and H_pi(s) is the distribution of the last state for
someone who starts at s and follows it. An action is incentivised if it starts the best policy:

    a* = pi*(s),   pi* = argmax over pi of E[D(s_final)],  s_final ~ H_pi(s)      (Eq. 3)

    symbol     in the code
    s          a row of a `States` array. `MDP.start` makes it from a person.
    a          one of `MDP.actions`
    T(s, a)    `MDP.transition`, which the library calls through `MDP.outcomes_of`
    D(s)       `MDP.decision`, applied to the row that `MDP.observe` makes from s
    end(s)     `MDP.end`

The numbers are those of the paper's poster. Eq. 2 is in `policies/greedy.py`. The poster writes max
in Eq. 3, where the policy that attains it is meant. We add a budget, and let a person stop at any
time unless `can_stop` is False. Both count as `end` in Eq. 1. D need not be positive.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask, Probabilities, States
from agency._util.checks import check_count, check_flags, is_number
from agency.declarations import Layout, Terms
from agency.models.scores import Decision

Outcomes = States | Sequence[tuple[Probabilities | float, States]]
Bounds = Mapping[Any, tuple[Any, Any]]
Step = str | tuple[str, Any]
"""One step of a plan: an action's name, or its name and a number of units."""

_SUM_TOLERANCE = 1.001e-5  # by which probabilities may miss 1


class _Undeclared:
    """What the library assumes of an MDP that a user has written. `DeclaredMDP` can say more."""

    terms: Mapping[str, Terms] = MappingProxyType({})
    layout: Layout | None = None
    banned: frozenset[str] = frozenset()  # actions that nobody may take


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MDP(_Undeclared):
    """A Markov decision process whose only reward is a model's score of the last state.

    Most users get one from `from_table`. Write your own if a failure has effects of its own, if
    time passes, or if an action has more than two outcomes. Each function works on a batch of
    states, which is a float array of shape (states, state size).

    Parameters
    ----------
    actions : sequence of str
        The actions' names.
    start : callable
        `start(people)` turns a DataFrame of people into their states.
    transition : callable
        `transition(states, action)` returns the next states. For a stochastic action it returns a
        list of pairs (probability, next states), with success first.
    observe : callable
        `observe(states)` returns the DataFrame that the model sees, with a row for each state.
    decision : callable
        `decision(rows)` returns a score for each row. It is D in the paper.
    allowed : callable, optional
        `allowed(states, action)` says in which states the action may be taken. By default it
        always may.
    end : callable, optional
        `end(states)` says in which states the decision is taken at once.
    costs : dict, optional
        What each action takes from the budget. An action that is not listed costs 1.
    outcomes : int, default 1
        The most outcomes that any action has. With 1, every action is deterministic.
    can_stop : bool, default True
        False if a person must go on acting while the budget lasts, as when time passes.
    maximize : bool, default True
        False if a lower score is better.
    people : DataFrame, optional
        A sample of the population. It is LIME's background, and what `DQN` trains on.
    bounds : dict, optional
        Maps an observed column to (low, high). The probes of `Lime` and `Gradient` stay inside
        these bounds. They forbid no action, since that is the job of `allowed`.
    gradient : callable, optional
        `gradient(rows)` returns the score's slope in each observed column, if the model offers it.

    See Also
    --------
    from_table : Make an MDP from a DataFrame, a model and a list of actions.

    Notes
    -----
    The library tracks the remaining budget itself. A sequence of actions ends when the person
    stops, when `end` says so, or when no allowed action is affordable.

    Equal states are merged, so round your numbers, and leave out whatever does not matter. The
    functions must not change their arguments, and a state's result must not depend on the other
    states in its batch.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> line = ag.MDP(
    ...     actions=["left", "right"],
    ...     start=lambda people: people[["x"]].to_numpy(float),
    ...     transition=lambda states, action: states + (1 if action == "right" else -1),
    ...     observe=lambda states: pd.DataFrame({"x": states[:, 0]}),
    ...     decision=lambda rows: -((rows["x"] - 2) ** 2),
    ... )
    >>> ag.advise(line, pd.DataFrame({"x": [0]}), budget=5)["plan"][0]
    ('right', 'right')
    """

    actions: Sequence[str]
    start: Callable[[pd.DataFrame], States]
    transition: Callable[[States, Any], Outcomes]
    observe: Callable[[States], pd.DataFrame]
    decision: Decision
    allowed: Callable[[States, Any], Mask] | None = None
    end: Callable[[States], Mask] | None = None
    costs: Mapping[str, float] = field(default_factory=dict)
    outcomes: int = 1
    can_stop: bool = True
    maximize: bool = True
    people: pd.DataFrame | None = None
    bounds: Bounds = field(default_factory=dict)
    gradient: Callable[[pd.DataFrame], Array] | None = None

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

    def __repr__(self) -> str:
        return f"<MDP: {len(self.actions)} actions, {'maximize' if self.maximize else 'minimize'}>"

    # The library calls the user's functions through these methods, which check their answers.

    def states_of(self, people: pd.DataFrame) -> States:
        """The state in which each person starts."""
        states = np.asarray(self.start(people), float)
        if states.ndim != 2 or len(states) != len(people):
            raise ValueError(
                f"start must give one row of numbers a person, not shape {states.shape}."
            )
        return states

    def may_take(self, states: States, step: Step) -> Mask:
        """In which states the sequence has not ended, and the step is allowed."""
        name, units = self.split(step)
        if name in self.banned or not len(states):
            return np.zeros(len(states), bool)
        if self.end is None:
            return self._is_allowed(states, step)
        goes_on = ~_as_mask("end", self.end(states), len(states))
        if np.ndim(units):  # each state has its own amount
            step = (name, units[goes_on])
        allowed = np.zeros(len(states), bool)
        if goes_on.any():
            allowed[goes_on] = self._is_allowed(states[goes_on], step)
        return allowed

    def _is_allowed(self, states: States, step: Step) -> Mask:
        answer = True if self.allowed is None else self.allowed(states, step)
        return _as_mask("allowed", answer, len(states))

    def outcomes_of(self, states: States, step: Step) -> list[tuple[Probabilities, States]]:
        """T(s, a), as pairs of probabilities and next states, with success first."""
        name, _ = self.split(step)
        answer = self.transition(states, step)
        certain = np.ones(len(states))
        if isinstance(answer, np.ndarray):
            outcomes = [(certain, answer)]
        else:
            outcomes = [(certain * chance, next_states) for chance, next_states in answer]
            _check_probabilities(name, np.array([chance for chance, _ in outcomes]))
        if len(outcomes) > self.outcomes:
            raise ValueError(
                f"Action {name!r} is stochastic: pass outcomes={len(outcomes)} to MDP."
            )
        if any(next_states.shape != states.shape for _, next_states in outcomes):
            raise ValueError(f"Action {name!r}: next states must have the shape {states.shape}.")
        return outcomes

    @property
    def sign(self) -> int:
        """The factor that turns a score into a *utility*, of which more is always better."""
        return 1 if self.maximize else -1

    # The rest serves what `from_table` declares. For any other MDP it does nothing.

    @cached_property
    def amounts(self) -> dict[str, int]:
        """The most units of each action that has an amount."""
        return {name: terms.up_to for name, terms in self.terms.items() if terms.up_to}

    def split(self, step: Any) -> tuple[Any, Any]:
        """A step's action and its units. Without amounts, even a tuple is only a name."""
        has_units = self.amounts and isinstance(step, tuple | list)
        return tuple(step) if has_units else (step, 1)

    def layout_of(self, *functions: str) -> Layout | None:
        """The layout, unless the user has since replaced one of these functions of the MDP."""
        for name in functions:
            if getattr(self, name) != getattr(self.layout, name, None):
                return None
        return self.layout

    def inputs(self, states: States) -> pd.DataFrame:
        """The columns that an explainer may vary freely, which leaves out derived columns."""
        layout = self.layout_of("observe")
        return layout.inputs(states) if layout else self.observe(states)

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The rows that the model sees, from rows such as `inputs` gives."""
        layout = self.layout_of("observe")
        return layout.completed(inputs) if layout else inputs


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DeclaredMDP(MDP):
    """An MDP with the fields that only the library fills in. `dataclasses.replace` keeps them."""

    terms: Mapping[str, Terms] = field(default_factory=dict)
    layout: Layout | None = None
    banned: frozenset[str] = frozenset()


def without_actions(mdp: MDP, actions: Iterable[str]) -> MDP:
    """The same MDP, except that nobody may take these actions. They keep their numbers."""
    settings = {setting.name: getattr(mdp, setting.name) for setting in fields(DeclaredMDP)}
    settings["terms"] = dict(mdp.terms)
    settings["banned"] = mdp.banned.union(actions)
    return DeclaredMDP(**settings)


def check_mdp(mdp: object) -> None:
    if not isinstance(mdp, MDP):
        raise TypeError(f"Expected an MDP, not {type(mdp).__name__}. Make one with from_table.")


def _as_mask(function: str, answer: Any, count: int) -> Mask:
    if answer is None or np.shape(answer) not in [(), (count,)]:
        raise ValueError(f"{function} must return True or False for each state.")
    return np.full(count, answer, bool)


def _check_probabilities(action: str, chances: Probabilities) -> None:
    """`chances` is (outcomes, states)."""
    sum_to_one = abs(chances.sum(axis=0) - 1) <= _SUM_TOLERANCE
    if not ((chances >= 0).all() and sum_to_one.all()):
        raise ValueError(f"Action {action!r}: probabilities must be at least 0 and sum to 1.")
