"""Advice from a wrong action model: plan in one MDP, and live in another."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agency._util.arrays import Array, grown
from agency._util.key_table import KeyTable
from agency._util.keys import mix
from agency.engine.action_space import ActionSpace
from agency.engine.graph import NONE, Graph
from agency.engine.groups import GroupLimits
from agency.engine.problem import STOP, UNKNOWN, Choose, Problem, Solution
from agency.mdp import MDP, check_mdp, without_actions
from agency.models.black_box import answers_for, as_black_box
from agency.policies.base import Policy, check_policy
from agency.policies.default import Default

_UNSHARED = (
    "PlanIn needs two MDPs that share their states. Two from from_table do if their actions change "
    "the same columns and limit the same tries, and the one to plan in reads no further column."
)


@dataclass(frozen=True)
class PlanIn(Policy):
    """Takes the step that `policy` would advise if `other_mdp` were the truth.

    After each step it plans again, from wherever the person has really landed. The two MDPs share
    their states, actions and costs. They may differ in the actions' effects and odds, and in the
    model. A proven plan is kept while the person lands where it allowed for, since planning again
    would give the same. Its `queries` add up those of every new plan.

    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"pay": [0]})
    >>> def world(chance):
    ...     work = ag.Action("work", add={"pay": 1})
    ...     bet = ag.Action("bet", add={"pay": 2}, chance=chance)
    ...     return ag.from_table(people, lambda rows: rows["pay"], actions=[work, bet])
    ...
    >>> policies = {"informed": None, "hopeful": ag.PlanIn(world(chance=1))}
    >>> ag.compare(world(chance=0.25), people, policies, [2])["after"].tolist()
    [2.0, 1.0]
    """

    other_mdp: MDP
    policy: Policy | None = None

    def __post_init__(self) -> None:
        check_mdp(self.other_mdp)
        check_policy(self.policy)

    @property
    def grid_size(self) -> int:  # type: ignore[override]
        return (self.policy or Default()).grid_size

    def prepare(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> Policy:
        mdp = space.mdp
        for name, theirs in _terms(self.other_mdp).items():
            if theirs != _terms(mdp)[name]:
                raise ValueError(f"PlanIn needs two MDPs with the same {name}.")
        other = without_actions(replace(self.other_mdp, actions=mdp.actions), mdp.banned)
        real, believed = mdp.states_of(people), other.states_of(people)
        real = _adopted(real, mdp, other)
        if not np.array_equal(real[:, 1:], believed[:, 1:], equal_nan=True):
            raise ValueError(_UNSHARED)
        labels = None
        # A table's MDP numbers its people in the first column, and each does so in its own way.
        if not np.array_equal(real[:, 0], believed[:, 0], equal_nan=True):
            pairs = np.unique(np.column_stack([real[:, 0], believed[:, 0]]), axis=0)
            if (labels := pd.Series(pairs[:, 1], pairs[:, 0])).index.has_duplicates:
                raise ValueError(_UNSHARED)
        ready = (self.policy or Default()).prepare(space.of(other), people, seed)
        return _Believer(other, ready, labels)


def _terms(mdp: MDP) -> dict[str, object]:
    costs = {name: mdp.costs.get(name, 1) for name in mdp.actions}
    rules = {"can_stop": mdp.can_stop, "amounts": mdp.amounts}
    return {"actions": set(mdp.actions), "costs": costs, **rules}


def _adopted(states: Array, real: MDP, believed: MDP) -> Array:
    """Two tables match their states by name. Any other MDPs must lay theirs out alike."""
    source, target = real.layout_of("start"), believed.layout_of("start")
    if source is None or target is None:
        return states
    if (adopted := target.adopt(states, source)) is None:
        raise ValueError(_UNSHARED)
    return adopted


@dataclass(frozen=True)
class _Believer(Policy):
    """`labels` turns the first column of a real state into that of a believed one."""

    believed: MDP
    policy: Policy
    labels: "pd.Series | None"

    def group_limits(self) -> GroupLimits:
        return self.policy.group_limits()

    def plan(self, problem: Problem) -> Solution:
        graph, decision = problem.graph, self.believed.decision
        box = graph.box if answers_for(graph.box, decision) else as_black_box(decision)
        width, megabytes = graph.states.shape[1], self.group_limits().most_megabytes
        beliefs = Graph(graph.space.of(self.believed), box, width, megabytes)
        settled = _Settled(beliefs)

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            seen = self._seen(_adopted(graph.states[state], problem.mdp, self.believed))
            starts = beliefs.add(seen)
            action = settled.actions(person, starts, budget_left)
            for budget in np.unique(budget_left[action == UNKNOWN]).tolist():
                who = np.flatnonzero((budget_left == budget) & (action == UNKNOWN))
                afresh = Problem(beliefs, starts[who], budget, problem.seed, problem.reach)
                own, (planned, proven, shared) = afresh.person_of_start, self.policy.plan(afresh)
                action[who] = planned(own, starts[who], budget_left[who])
                nodes = np.array([person[who], own, starts[who], budget_left[who]])
                settled.add(planned, nodes[:, np.broadcast_to(proven, len(afresh.people))[own]])
                rows = afresh.queries.counts[own] if shared is None else np.full(len(own), shared)
                problem.queries.add(person[who], rows)
            graph.hold(int(beliefs.megabytes * 2**20))
            return np.where(graph.can_act(state, budget_left), action, STOP)

        return Solution(choose)

    def _seen(self, states: Array) -> Array:
        if self.labels is None:
            return states
        if (labels := self.labels.reindex(states[:, 0])).isna().any():
            raise ValueError(_UNSHARED)
        return np.column_stack([labels, states[:, 1:]])


class _Settled:
    """The steps of proven plans, wherever they expect to lead. The rest of a best plan is best."""

    def __init__(self, beliefs: Graph) -> None:
        self._beliefs, self._table, self._actions = beliefs, KeyTable(), np.full(1, UNKNOWN)

    def actions(self, person: Array, state: Array, budget_left: Array) -> Array:
        places = self._table.find(mix(person, state, budget_left))
        return np.where(places == NONE, UNKNOWN, self._actions[places])

    def add(self, planned: Choose, nodes: Array) -> None:
        """`nodes` has four rows: person, their number in the plan, state and budget left."""
        while nodes.size:
            places, new = self._table.add(mix(nodes[0], nodes[2], nodes[3]))
            nodes, self._actions = nodes[:, new], grown(self._actions, self._table.size, UNKNOWN)
            self._actions[places[new]] = action = planned(*nodes[1:])
            person, own, state, budget_left = nodes[:, action > STOP]
            action = action[action > STOP]
            children = self._beliefs.step(state, action)
            budget_left = budget_left - self._beliefs.space.cost(action)
            row, outcome = np.nonzero(children != NONE)
            nodes = np.array([person[row], own[row], children[row, outcome], budget_left[row]])
