"""Advice from LIME (Ribeiro et al., 2016): Eq. 2 on a weighted linear fit around the person.

With weights w, the predicted change from x to x' is a sum over the columns:

    a number or an ordered level    w (x' - x) / its standard deviation
    an unordered level or a bin     -w if it changes, since w means "the same as x"
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Literal

import numpy as np
import pandas as pd

from agency._util.arrays import Array, first_of_each
from agency._util.checks import check_count, check_flags, check_positive
from agency.engine.graph import Graph
from agency.engine.groups import GroupLimits
from agency.engine.problem import Choose, Problem, Solution
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.policies.choosing import until_reached
from agency.policies.default import Default
from agency.policies.greedy import Local, Steps
from agency.policies.lime_weights import Explanations

_SAMPLES_A_STEP = 250_000  # for a group of people: the account of who asked for what stays small


@dataclass(frozen=True)
class Lime(Local):
    """Takes the step that a fresh explanation from the `lime` package rates highest.

    By default it is tuned for giving advice: it samples around the person, keeps numbers
    continuous and keeps every feature. `tuned=False` uses the package's default settings,
    except that its samples too are rounded and clipped into valid rows before they are scored.
    `replan=False` explains once, and plans the whole budget on that explanation.

    The package gives an unordered category one weight, for keeping the person's level. That says
    whether to change it, but not what to. So by default each level has a weight, on the same
    samples and kernel, in the categories that actions change. `levels="each"` does that for every
    category, and `levels="same"` for none, as does `tuned=False`.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.grid(), toys.GRID_START, budget=1, policy=ag.Lime())["queries"][0] > 0
    np.True_
    """

    samples: int = 5000
    kernel_width: float | None = None
    tuned: bool = True
    replan: bool = True
    levels: Literal["changed", "each", "same"] = "changed"

    def __post_init__(self) -> None:
        check_count("samples", self.samples, least=2)
        check_flags(self, "tuned", "replan")
        if self.kernel_width is not None:
            check_positive("kernel_width", self.kernel_width)
        if self.levels not in ("changed", "each", "same"):
            raise ValueError(f"levels must be 'changed', 'each' or 'same', not {self.levels!r}.")
        if self.levels == "each" and not self.tuned:
            raise ValueError("levels='each' is not among the package's defaults: use tuned=True.")

    def group_limits(self) -> GroupLimits:
        return GroupLimits(people=max(1, _SAMPLES_A_STEP // self.samples))

    def _explanations(self, problem: Problem) -> Explanations:
        graph = problem.graph
        if self not in graph.memo:  # explanations are shared between budgets
            settings = self.samples, self.kernel_width, self.tuned, self._by_level(problem.mdp)
            graph.memo[self] = Explanations(graph, *settings, problem.seed)
        return graph.memo[self]

    def _by_level(self, mdp: MDP) -> Collection[Any] | None:
        """The columns whose levels are told apart. None stands for all."""
        if self.levels == "same" or not self.tuned:
            return ()
        layout = mdp.layout_of("transition")
        return None if self.levels == "each" or layout is None else layout.changed

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        lime = self._explanations(problem)
        decision, first = first_of_each(steps.decision)  # its steps share an explanation
        weights = lime.explain(problem.queries, steps.person[first], steps.state[first])
        here = lime.points(steps.state[first])
        return 0, lime.change(weights[decision], here[decision], lime.points(steps.next_state))

    def plan(self, problem: Problem) -> Solution:
        if self.replan:
            return super().plan(problem)
        lime = self._explanations(problem)
        weights = lime.explain(problem.queries, problem.people, problem.roots)
        return until_reached(problem, _plan_on(lime, weights, problem))


def _plan_on(lime: Explanations, weights: Array, problem: Problem) -> Choose:
    """The best plan if the first explanation were the model. A last state column says whose."""
    mdp, graph, origin = problem.mdp, problem.graph, lime.points(problem.roots)

    def transition(states: Array, action: str) -> Any:
        outcomes = mdp.outcomes_of(states[:, :-1], action)
        return [(chance, np.column_stack([after, states[:, -1]])) for chance, after in outcomes]

    def observe(states: Array) -> pd.DataFrame:
        whose = states[:, -1].astype(int)
        points = lime.features.encode(mdp.inputs(states[:, :-1]))
        return pd.DataFrame({"change": lime.change(weights[whose], origin[whose], points)})

    def allowed(states: Array, action: str) -> Array:
        return mdp.may_take(states[:, :-1], action)

    # The table's people have no tag, so they are no states of this MDP.
    believed = replace(
        mdp, transition=transition, observe=observe, allowed=allowed, end=None, people=None
    )
    box, width = as_black_box(itemgetter("change")), graph.states.shape[1] + 1
    beliefs = Graph(problem.space.of(believed), box, width, Default().group_limits().most_megabytes)

    def tagged(person: Array, state: Array) -> Array:
        return beliefs.add(np.column_stack([graph.states[state], person]))

    starts = tagged(problem.people, problem.roots)
    choose = Default().plan(Problem(beliefs, starts, problem.budget, problem.seed)).choose
    return lambda person, state, budget_left: choose(person, tagged(person, state), budget_left)
