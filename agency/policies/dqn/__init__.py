"""Learned advice: a double deep Q-network (van Hasselt, Guez and Silver, 2016).

Q(x, b, a) estimates the reward still to come, from what the model sees and the remaining budget:

    Q(x, b, a)  <-  r + Q_target(x', b', a'),   where a' = argmax over allowed a of Q(x', b', a)

With `reward="final"`, r is that of Eq. 1: 0 for a step, and D(x) for ending at x. The network
has one more output, for stopping, and has to learn the model's whole surface.

With `reward="step"`, r = D(x') - D(x), and stopping is worth exactly 0. These gains add up to the
final decision less the first, so the best policy is the same, but every step gives a signal.
"""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from agency._util.arrays import Array
from agency._util.checks import check_count, optional_import
from agency.engine.action_space import ActionSpace
from agency.engine.features import Features, background
from agency.engine.graph import Graph, draw_outcomes
from agency.engine.problem import STOP, Problem, Solution
from agency.engine.queries import Queries
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.policies.base import Policy
from agency.policies.choosing import until_reached

_EPISODES, _UPDATES, _BATCH = 512, 100, 256  # roll-outs and gradient steps a round; rows a step
_REPLAYED = 100_000  # the latest steps that the buffer keeps
_TARGET_PERIOD = 50  # gradient steps between copies to the target network
_LEVELS = 12  # the steps by which the network is shown a column, and the budget
_finite = partial(np.nan_to_num, nan=-1, posinf=0, neginf=0)


@dataclass(frozen=True)
class DQN(Policy):
    """Trains on the MDP's `people` for `rounds` of roll-outs, then advises with no query.

    The rows scored in training are shared equally among the people advised. `reward` is the
    change in score at each "step", or only the "final" score, as in Eq. 1.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=2, policy=ag.DQN(rounds=3))["action"][0]
    'left'
    """

    rounds: int = 40
    width: int = 128
    reward: Literal["step", "final"] = "step"

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds)
        check_count("width", self.width)
        if self.reward not in ("step", "final"):
            raise ValueError(f"reward must be 'step' or 'final', not {self.reward!r}.")

    def train(self, mdp: MDP, budget: float, *, seed: int = 0) -> list["Trained"]:
        """The policy after each round, for budgets up to `budget`. Each knows its `queries`."""
        torch, space = optional_import("torch", "DQN"), ActionSpace(mdp, budget)
        inputs = _Inputs(space, budget)
        rng = np.random.default_rng(seed)
        starts = mdp.states_of(mdp.people)
        new_graph = partial(Graph, space, as_black_box(mdp.decision), starts.shape[1])
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            layer, relu = torch.nn.Linear, torch.nn.ReLU()
            outputs, width = len(space.costs) + (self.reward == "final"), self.width
            hidden = layer(inputs.size, width), relu, layer(width, width), relu
            online = torch.nn.Sequential(*hidden, layer(width, outputs))
        optimizer, target = torch.optim.Adam(online.parameters(), fused=True), copy.deepcopy(online)
        policy, queries = Trained(copy.deepcopy(online), inputs, budget), Queries(new_graph())
        history = []
        replay: list[Any] = []
        centre, scale = 0.0, 0.0
        for done in np.arange(self.rounds) / self.rounds:
            graph = new_graph()  # one a round keeps memory level
            roots = graph.add(starts[rng.integers(len(starts), size=_EPISODES)])
            if steps := _explore(policy, graph, roots, max(0.1, 1 - 2 * done), rng, queries):
                new = [torch.as_tensor(column) for column in steps]
                pairs = zip(replay, new, strict=True)
                replay = [torch.cat(pair)[-_REPLAYED:] for pair in pairs] if replay else new
                centre, scale = (centre, scale) if scale else self._units(steps[2])
            optimizer.param_groups[0]["lr"] = 2e-3 * (1 - done)
            for update in range(_UPDATES if scale else 0):
                if update % _TARGET_PERIOD == 0:
                    target.load_state_dict(online.state_dict())
                batch = torch.as_tensor(rng.integers(len(replay[0]), size=_BATCH))
                here, action, utility, *after = (c.index_select(0, batch) for c in replay)
                utility = ((utility - centre) / scale).float()
                loss = self._loss(online, target, mdp.can_stop, (here, action, utility, *after))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            policy = Trained(copy.deepcopy(online), inputs, budget, int(queries.counts[0]))
            history.append(policy)
        return history

    def _units(self, utility: Array) -> tuple[float, float]:
        """A centre and a scale that make rewards about 1. `utility` is before and after steps."""
        if self.reward == "final":
            return float(utility.mean()), float(utility.std())
        return 0.0, float(np.sqrt(np.mean(np.diff(utility) ** 2)))

    def _loss(self, online: Any, target: Any, can_stop: bool, batch: tuple[Any, ...]) -> Any:
        """The squared error of the update at the top of this file, on a batch of steps."""
        import torch

        here, action, utility, there, allowed = batch
        before, after = utility.split(1, dim=1)
        with torch.no_grad():
            values, stopping = _split(online(there), allowed.shape[1])
            value, best = values.masked_fill(~allowed, -torch.inf).max(1, True)
            goes_on = value > (stopping if can_stop else -torch.inf)
            later = target(there).gather(1, best)
        values, stopping = _split(online(here), allowed.shape[1])
        error, taken = torch.nn.functional.mse_loss, values.gather(1, action[:, None])
        if self.reward == "step":
            return error(taken, after - before + later * goes_on)
        return error(taken, torch.where(goes_on, later, after)) + error(stopping, before)

    def prepare(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> Policy:
        trained = self.train(space.mdp, space.budget, seed=seed)[-1]
        return replace(trained, _charge=trained.queries / len(people))


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Policy):
    """A network from `DQN.train`. Its training `queries` are paid already, so none is charged."""

    _network: Any
    _inputs: "_Inputs"
    budget: float
    queries: int = 0
    _charge: float = 0

    def prepare(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> Policy:
        if space.budget > self.budget or space.grid() != self._inputs.steps:
            raise ValueError(
                f"This network was trained for other actions, or budgets up to {self.budget}."
            )
        return self

    def _act(self, graph: Graph, inputs: Array, allowed: Array) -> Array:
        import torch

        with torch.no_grad():
            outputs = self._network(torch.as_tensor(inputs)).numpy()
        values, stopping = _split(outputs, allowed.shape[1])
        values = np.where(allowed, values, -np.inf)
        goes_on = values.max(axis=1) > (np.ravel(stopping) if graph.mdp.can_stop else -np.inf)
        return np.where(goes_on, values.argmax(axis=1), STOP)

    def plan(self, problem: Problem) -> Solution:
        graph = problem.graph
        problem.queries.add(problem.people, np.full(len(problem.people), self._charge))

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            return self._act(graph, *self._inputs(graph, state, budget_left))

        return until_reached(problem, choose)


def _split(outputs: Any, actions: int) -> tuple[Any, Any]:
    """A network's values for the actions, and for stopping: 0 if it has no output for that."""
    return outputs[:, :actions], outputs[:, actions:] if outputs.shape[1] > actions else 0


def _explore(
    policy: Trained, graph: Graph, state: Array, epsilon: float, rng: Generator, queries: Queries
) -> list[Array]:
    """Epsilon-greedy episodes, as columns: input, action, utilities, next input, next actions."""
    budget_left = np.full(len(state), graph.space.integer_budget(policy.budget))
    cheapest = graph.costs.min()  # half of the episodes start with less than the whole budget
    steps_paid_for, half = max(1, budget_left[0] // cheapest), len(budget_left[::2])
    budget_left[::2] -= cheapest * rng.integers(steps_paid_for, size=half)
    (inputs, allowed), steps = policy._inputs(graph, state, budget_left), []
    while (going := allowed.any(axis=1)).any():
        state, budget_left = state[going], budget_left[going]
        inputs, allowed = inputs[going], allowed[going]
        action = policy._act(graph, inputs, allowed)
        # Stopping teaches nothing, so it too is replaced by a random action.
        at_random = (action == STOP) | (rng.random(len(state)) < epsilon)
        action[at_random] = (allowed * rng.random(allowed.shape)).argmax(axis=1)[at_random]
        children = graph.step(state, action)
        child = draw_outcomes(children, graph.chances(state, action), rng.random(len(state)))
        budget_left = budget_left - graph.costs[action]
        following, allowed = policy._inputs(graph, child, budget_left)
        steps.append((inputs, action, np.column_stack([state, child]), following, allowed))
        state, inputs = child, following
    if not steps:
        return []
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    scores = queries.of_rows(0, graph.observe(columns[2].ravel()))[0].reshape(-1, 2)
    columns[2] = graph.mdp.sign * scores
    return columns


class _Inputs:
    """Each column as a standard score and as steps at its quantiles, and the budget as steps."""

    def __init__(self, space: ActionSpace, budget: float) -> None:
        self.steps, self._budget = space.grid(), budget
        self._features = Features(space.mdp, space.mdp.observe(background(space.mdp, "DQN")))
        sample = _finite(self._features.sample)
        self._mean = sample.mean(axis=0)
        self._spread = np.where(np.ptp(sample, axis=0), sample.std(axis=0), 1)
        at = partial(np.quantile, q=np.linspace(0, 1, _LEVELS), method="lower")
        cuts = [np.union1d(at(np.unique(column)), at(column))[:-1] for column in sample.T]
        self._cuts = np.concatenate(cuts)
        self._column = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
        self.size = len(self._mean) + len(self._cuts) + _LEVELS

    def __call__(self, graph: Graph, state: Array, budget_left: Array) -> tuple[Array, Array]:
        """The network's inputs, and the steps that are allowed."""
        points = _finite(self._features.encode(graph.observe(state)))
        share_left = budget_left / max(1, graph.space.integer_budget(self._budget))
        budget = (_LEVELS * share_left[:, None] - np.arange(_LEVELS)).clip(0, 1)
        standard = ((points - self._mean) / self._spread).clip(-5, 5)
        is_above = points[:, self._column] > self._cuts
        inputs = np.column_stack([standard, is_above, budget]).astype("f4")
        return inputs, graph.allowed(state, budget_left)
