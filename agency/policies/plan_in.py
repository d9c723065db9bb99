"""Advice from a wrong action model: plan in a *believed* MDP, and act in the real one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agency._util.arrays import IntegerCosts, PersonIds, StateIds, States, StepIds, grown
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
    """Advice that plans in another MDP, to measure what a wrong belief costs.

    It takes the step that `policy` would advise if `other_mdp` were the truth. It then plans again,
    from wherever the person has really landed.

    Parameters
    ----------
    other_mdp : MDP
        What the adviser believes. It may differ from the real MDP in the actions' effects and odds,
        and in the model.
    policy : policy, optional
        The planner to use in `other_mdp`. The default is that of `advise`.

    Raises
    ------
    ValueError
        While it advises, if the two MDPs do not share their actions, costs and `can_stop`, change
        the same columns, and limit the `tries` of the same actions. Also if the plan takes a step
        that the real MDP forbids.

    Notes
    -----
    A proven plan is kept while the person lands where it allowed for, since planning again would
    give the same. A person's `queries` add up those of every new plan.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"pay": [0]})
    >>> def with_odds(chance):
    ...     work = ag.Action("work", add={"pay": 1})
    ...     bet = ag.Action("bet", add={"pay": 2}, chance=chance)
    ...     return ag.from_table(people, lambda rows: rows["pay"], actions=[work, bet])
    ...
    >>> policies = {"informed": None, "hopeful": ag.PlanIn(with_odds(1))}
    >>> ag.compare(with_odds(0.25), people, policies, [2])["after"].tolist()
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
        real = space.mdp
        for name, setting in _shared_settings(self.other_mdp).items():
            if setting != _shared_settings(real)[name]:
                raise ValueError(f"PlanIn needs two MDPs with the same {name}.")
        believed = without_actions(replace(self.other_mdp, actions=real.actions), real.banned)
        profiles = _matching_profiles(real, believed, people)
        planner = (self.policy or Default()).prepare(space.of(believed), people, seed)
        return _Believer(believed, planner, profiles)


def _shared_settings(mdp: MDP) -> dict[str, object]:
    return {
        "actions": set(mdp.actions),
        "costs": {name: mdp.costs.get(name, 1) for name in mdp.actions},
        "can_stop": mdp.can_stop,
        "amounts": mdp.amounts,
    }


def _matching_profiles(real: MDP, believed: MDP, people: pd.DataFrame) -> "pd.Series | None":
    """Maps the first column of a real state to that of a believed one. None if they are equal.

    A table's MDP numbers its people in that column, and each table does so in its own way.
    """
    real_states = real.states_of(people)
    believed_states = believed.states_of(people)
    real_states = _translated(real_states, real, believed)
    if not np.array_equal(real_states[:, 1:], believed_states[:, 1:], equal_nan=True):
        raise ValueError(_UNSHARED)
    if np.array_equal(real_states[:, 0], believed_states[:, 0], equal_nan=True):
        return None
    pairs = np.unique(np.column_stack([real_states[:, 0], believed_states[:, 0]]), axis=0)
    profiles = pd.Series(pairs[:, 1], pairs[:, 0])
    if profiles.index.has_duplicates:
        raise ValueError(_UNSHARED)
    return profiles


def _translated(states: States, real: MDP, believed: MDP) -> States:
    """Two tables match their states' columns by name. Any other MDPs must lay theirs out alike."""
    source = real.layout_of("start")
    target = believed.layout_of("start")
    if source is None or target is None:
        return states
    translated = target.adopt(states, source)
    if translated is None:
        raise ValueError(_UNSHARED)
    return translated


@dataclass(frozen=True)
class _Believer(Policy):
    """A `PlanIn` that is ready for one call's people."""

    believed: MDP
    planner: Policy
    profiles: "pd.Series | None"  # see `_matching_profiles`

    def group_limits(self) -> GroupLimits:
        return self.planner.group_limits()

    def plan(self, problem: Problem) -> Solution:
        graph = problem.graph
        decision = self.believed.decision
        box = graph.box if answers_for(graph.box, decision) else as_black_box(decision)
        megabytes = self.group_limits().most_megabytes
        beliefs = Graph(graph.space.of(self.believed), box, graph.states.shape[1], megabytes)
        proven_steps = _ProvenSteps(beliefs)

        def plan_again(person: PersonIds, start: StateIds, budget: int) -> StepIds:
            afresh = Problem(beliefs, start, budget, problem.seed, problem.reach)
            solution = self.planner.plan(afresh)
            planned_as = afresh.person_of_start
            budget_left = np.full(len(person), budget)
            step = solution.choose(planned_as, start, budget_left)

            is_proven = np.broadcast_to(solution.proven, len(afresh.people))[planned_as]
            places = np.array([person, planned_as, start, budget_left])
            proven_steps.add(solution.choose, *places[:, is_proven])
            if solution.queries is None:
                problem.queries.add(person, afresh.queries.counts[planned_as])
            else:
                problem.queries.add(person, np.full(len(person), solution.queries))
            return step

        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            start = beliefs.add(self._as_believed(graph.states[state], problem.mdp))
            step = proven_steps.find(person, start, budget_left)
            for budget in np.unique(budget_left[step == UNKNOWN]).tolist():
                needs_plan = (budget_left == budget) & (step == UNKNOWN)
                step[needs_plan] = plan_again(person[needs_plan], start[needs_plan], budget)
            graph.hold(int(beliefs.megabytes * 2**20))
            return np.where(graph.can_act(state, budget_left), step, STOP)

        return Solution(choose)

    def _as_believed(self, states: States, real: MDP) -> States:
        states = _translated(states, real, self.believed)
        if self.profiles is None:
            return states
        profiles = self.profiles.reindex(states[:, 0])
        if profiles.isna().any():
            raise ValueError(_UNSHARED)
        return np.column_stack([profiles, states[:, 1:]])


class _ProvenSteps:
    """The steps of proven plans, wherever they expect to lead. The rest of a best plan is best."""

    def __init__(self, beliefs: Graph) -> None:
        self._beliefs = beliefs
        self._table = KeyTable()
        self._steps = np.full(1, UNKNOWN)

    def find(self, person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
        numbers = self._table.find(mix(person, state, budget_left))
        return np.where(numbers == NONE, UNKNOWN, self._steps[numbers])

    def add(
        self,
        choose: Choose,
        person: PersonIds,
        planned_as: PersonIds,
        state: StateIds,
        budget_left: IntegerCosts,
    ) -> None:
        """Follow a plan through every outcome. `planned_as` is each person's number in it."""
        while len(person):
            numbers, new = self._table.add(mix(person, state, budget_left))
            step = choose(planned_as[new], state[new], budget_left[new])
            self._steps = grown(self._steps, self._table.size, UNKNOWN)
            self._steps[numbers[new]] = step

            going = new[step > STOP]
            step = step[step > STOP]
            children = self._beliefs.step(state[going], step)
            budget_after = budget_left[going] - self._beliefs.space.cost(step)
            move, outcome = np.nonzero(children != NONE)
            person = person[going[move]]
            planned_as = planned_as[going[move]]
            state = children[move, outcome]
            budget_left = budget_after[move]
