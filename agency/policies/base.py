"""What a policy is, and the two ways to write your own: `Rule` and `Explainer`.

A policy tells a person what to do next, given their state and the budget that they have left.
The poster calls it pi. The *local* policies look one step ahead, and take

    a = argmax over allowed a of  E[D(s')],  where s' ~ T(s, a)                   (Eq. 2)

or stop, if no step helps and they may. `Local.plan` is the one statement of that equation.
`Greedy` uses the model D itself in it, while `Gradient`, `Lime` and your own `Explainer` each use
an explanation in the model's place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import in_row_order, unknown
from agency._util.keys import mix, uniform
from agency.engine.action_space import GRID_SIZE, ActionSpace
from agency.engine.graph import NONE, Graph
from agency.engine.groups import GroupLimits, Job, by_action, in_groups
from agency.engine.outcomes import results
from agency.engine.problem import STOP, Choose, Problem, Situations, Solution
from agency.mdp import MDP, check_mdp

_COIN_STEPS = 720_720_000  # makes spending a whole number; changing it changes every seeded tie


@dataclass(frozen=True)
class Policy:
    """The base of all policies. Each is a frozen record of its settings.

    Its methods are how the library drives a policy, and may change. So a user's own policy is a
    `Rule` or an `Explainer`, and only one inside the library is a new subclass.
    """

    grid_size = GRID_SIZE  # of each amount, on the ladder that it chooses from
    tries_to_prove = False  # whatever its settings; it then needs no budget, and uses `monotone`

    def prepare(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> "Policy":
        """Do whatever has to happen once in a call, such as training, before anyone is advised."""
        return self

    def group_limits(self) -> GroupLimits:
        """How many people this policy advises at once, and in how much memory."""
        return GroupLimits()

    def plan(self, problem: Problem) -> Solution:
        """Think about a group of people, and say what each should do wherever they may come."""
        raise NotImplementedError

    def first_step_values(self, problem: Problem) -> Array:
        """(people, actions): the expected final utility if that action comes first, or NaN."""
        graph = problem.graph
        children, chances = graph.moves(problem.roots, np.full(len(problem.roots), problem.budget))
        person, step, outcome = np.nonzero(children != NONE)
        after = np.zeros(children.shape)
        # The states after all first steps of one cost are planned for together, as if people.
        for cost in np.unique(graph.costs[step]).tolist():
            same_cost = graph.costs[step] == cost
            places = person[same_cost], step[same_cost], outcome[same_cost]
            budget_left = problem.budget - cost
            limits = self.group_limits().on(graph.space)
            limits = limits.for_steps(budget_left // graph.costs.min())
            job = Job(partial(self._followed, budget_left, problem.seed), limits, graph.space)
            table = in_groups(job, graph, graph.states[children[places]])
            after[places] = problem.sign * table["after"]
        values = np.where(children[:, :, 0] != NONE, (chances * after).sum(axis=2), np.nan)
        return problem.space.best_by_action(values)

    def _followed(self, budget: int, seed: int, graph: Graph, starts: Array) -> pd.DataFrame:
        problem = Problem(graph, starts, budget, seed)
        return results(problem, self.plan(problem))


def check_policy(policy: object) -> None:
    if policy is None or isinstance(policy, Policy):
        return
    if isinstance(policy, type):
        mistake = f"the class {policy.__name__}."
    elif callable(policy):
        mistake = "a function. Pass ag.Rule(function), which calls function(rows, left, allowed)."
    elif isinstance(policy, str):
        mistake = f"{policy!r}."
    else:
        mistake = f"a {type(policy).__name__}."
    raise TypeError(f"A policy is an object such as ag.MCTS(), not {mistake}")


@dataclass(frozen=True)
class Rule(Policy):
    """A policy of your own: `choose(rows, left, allowed)` names the next action for each row.

    `rows` is what the model sees of some people, `left` is the budget that each has left, and
    `allowed` is a table of booleans with a column for each action. Return an action's name for
    each row, or None to stop. Naming an action that is not allowed is a ValueError. An action with
    an amount has a column for each of a few sizes, whose name is the pair (action, units).

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> def up_to_three(rows, left, allowed):
    ...     return ["right" if x < 3 else None for x in rows["x"]]
    ...
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Rule(up_to_three))["plan"][0]
    ('right', 'right', 'right')
    """

    choose: Callable[[pd.DataFrame, Array, pd.DataFrame], Any]

    def __post_init__(self) -> None:
        if not callable(self.choose):
            raise TypeError("Rule needs a function: choose(rows, left, allowed).")

    def plan(self, problem: Problem) -> Solution:
        graph, names = problem.graph, pd.Index(problem.space.grid(), tupleize_cols=False)

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            action, allowed = np.full(len(state), STOP), graph.allowed(state, budget_left)
            if len(able := np.flatnonzero(allowed.any(axis=1))):
                options = pd.DataFrame(allowed[able], columns=names)
                amounts = graph.space.cost_units.as_budgets(budget_left[able])
                answer = _answer(self.choose, graph.observe(state[able]), amounts, options)
                action[able] = _numbered(answer, len(able), problem.space)
            return action

        return until_reached(problem, choose)


def _answer(function: Callable[..., Any], *tables: pd.DataFrame | Array) -> Any:
    """What a user's function says of these tables, whose rows match, in the order of the rows."""

    def cut(table: pd.DataFrame | Array, part: slice) -> pd.DataFrame | Array:
        if isinstance(table, pd.DataFrame):
            return table.iloc[part].reset_index(drop=True)
        return table[part]

    return in_row_order(lambda part: function(*(cut(table, part) for table in tables)))


def _numbered(answer: Any, rows: int, space: ActionSpace) -> Array:
    """A rule's answer as the steps' numbers."""
    numbers = {name: number for number, name in enumerate(space.grid())}
    if not pd.api.types.is_list_like(answer) or len(names := list(answer)) != rows:
        raise ValueError(
            f"choose must return a name or None for each of {rows} rows: {answer!r:.80}"
        )
    chosen = pd.Series(names, dtype=object)
    if len(strangers := chosen[chosen.notna() & ~chosen.isin(list(numbers))]):
        raise ValueError(f"The rule chose an {unknown('action', strangers.iloc[0], numbers)}")
    if not space.mdp.can_stop and chosen.isna().any():
        raise ValueError("The rule chose None, but nobody may stop here: can_stop is False.")
    return np.array([numbers.get(name, STOP) for name in chosen])


class Steps(NamedTuple):
    """Every outcome of every allowed action, for several decisions at once."""

    decision: Array  # which decision the step belongs to, in rising order
    person: Array
    state: Array
    next_state: Array


@dataclass(frozen=True)
class Local(Policy):
    """Eq. 2, on what `believed` says of the model. A subclass supplies that method."""

    def believed(self, problem: Problem, steps: Steps) -> tuple[Array | float, Array]:
        """The score before and after each step. Only the difference between them matters."""
        raise NotImplementedError

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            now, expected = self._outlook(problem, (person, state, budget_left))
            return best_step(problem, person, budget_left, expected, to_beat=now)

        return until_reached(problem, choose)

    def _outlook(self, problem: Problem, at: Situations) -> tuple[Array, Array]:
        """The believed utility now, and its expectation after each action; NaN if not allowed."""
        person, state, budget_left = at
        children, chances = problem.graph.moves(state, budget_left)
        possible, now, after = children != NONE, np.zeros(len(person)), np.zeros(children.shape)
        if len(who := np.nonzero(possible)[0]):
            steps = Steps(who, person[who], state[who], children[possible])
            now[who], after[possible] = self.believed(problem, steps)
        expected = np.where(possible[:, :, 0], (chances * after).sum(axis=2), np.nan)
        return problem.sign * now, problem.sign * expected

    def predicted_changes(self, mdp: MDP, people: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
        """People x actions: the change in score that this policy expects. NaN if not allowed."""
        check_mdp(mdp)
        return self.best_changes(ActionSpace(mdp), people, seed)

    def best_changes(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> pd.DataFrame:
        """The same, for the rung of each amount that looks best."""
        return by_action(space, people, partial(self._changes, seed), self.group_limits(), n_jobs=1)

    def _changes(self, seed: int, graph: Graph, roots: Array) -> Array:
        problem = Problem(graph, roots, graph.costs.max(), seed)
        budget_left = np.full(len(problem.people), problem.budget)
        now, expected = self._outlook(problem, (problem.people, problem.roots, budget_left))
        changes = graph.space.best_by_action(expected - now[:, None])
        return problem.sign * changes[problem.person_of_start]


@dataclass(frozen=True)
class Explainer(Local):
    """Advice from an explanation of your own, which `predict(row, next_rows, score)` gives.

    `row` is a table of one person, as the model sees them, and `next_rows` has every outcome of
    their allowed actions. Return the change in score that the explanation expects for each next
    row. `score` takes a table to the model's scores, and its rows count as this person's queries.
    The library takes the best step by Eq. 2, and then asks again.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> def tangent(row, next_rows, score):
    ...     slope = (score(row + 0.01) - score(row)) / 0.01
    ...     return slope * (next_rows["x"] - row["x"].item())
    ...
    >>> ag.advise(toys.line(), toys.LINE_START, budget=1, policy=ag.Explainer(tangent))["plan"][0]
    ('left',)
    """

    predict: Callable[[pd.DataFrame, pd.DataFrame, Callable[[pd.DataFrame], Array]], Any]

    def __post_init__(self) -> None:
        if not callable(self.predict):
            raise TypeError("Explainer needs a function: predict(row, next_rows, score).")

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        def predict(first: int, next_rows: pd.DataFrame) -> Any:
            def score(probes: pd.DataFrame) -> Array:
                return problem.queries.of_rows(steps.person[first], probes)[0]

            return self.predict(rows.take([first]).reset_index(drop=True), next_rows, score)

        rows, next_rows = map(problem.graph.observe, (steps.state, steps.next_state))
        changes = np.zeros(len(rows))
        for own in pd.Series(steps.decision).groupby(steps.decision).indices.values():
            answer = _answer(partial(predict, own[0]), next_rows.take(own))
            changes[own] = _checked_changes(answer, len(own))
        return 0, changes


def _checked_changes(answer: Any, rows: int) -> Array:
    changes = np.asarray(answer, float)
    if changes.shape != (rows,) or not np.isfinite(changes).all():
        raise ValueError(f"predict must return a finite change for each of {rows} next rows.")
    return changes


def best_step(
    problem: Problem, person: Array, budget_left: Array, merit: Array, to_beat: Array | float
) -> Array:
    """The action with the highest merit, or STOP if none beats `to_beat` and people may stop.

    NaN rules an action out. A tie goes to the cheaper action, and then to a coin.
    """
    dearness = np.unique(problem.graph.costs, return_inverse=True)[1]
    best = np.fmax.reduce(merit, axis=1)
    tied = ~np.isnan(merit) & ~problem.outscores(best[:, None], merit)
    order = np.where(tied, dearness + coin_flips(problem, person, budget_left), np.inf)
    goes_on = tied.any(axis=1) & (problem.outscores(best, to_beat) | (not problem.mdp.can_stop))
    return np.where(goes_on, order.argmin(axis=1), STOP)


def coin_flips(problem: Problem, person: Array, budget_left: Array) -> Array:
    """A number in [0, 1) for each person and action that depends on how much has been spent."""
    spent = np.rint((problem.budget - budget_left) / problem.graph.costs.min() * _COIN_STEPS)
    return uniform(mix(problem.seeds[person], spent), len(problem.graph.costs))


def until_reached(problem: Problem, choose: Choose) -> Solution:
    """A policy that knows nothing of thresholds still stops once the person is past one."""
    if problem.reach is None or not problem.mdp.can_stop:
        return Solution(choose)

    def choose_or_stop(person: Array, state: Array, budget_left: Array) -> Array:
        action = np.full(len(person), STOP)
        if len(short := np.flatnonzero(~problem.is_approved(problem.ask(person, state)))):
            action[short] = choose(person[short], state[short], budget_left[short])
        return action

    return Solution(choose_or_stop)
