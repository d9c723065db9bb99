"""Monte Carlo tree search for Eq. 3, when only a few of the reachable rows can be scored.

    pi* = argmax over policies pi of  E[D(s')],  where s' ~ H_pi(s)               (Eq. 3)

H_pi(s) is where a person ends up who starts at s and follows pi, and D is the model. The search
grows a tree from s by *trials*. A trial takes four steps:

    select    walk down the tree, preferring the actions with the highest values;
    expand    leave that line at one of its nodes, by a new action;
    roll out  play on to an ending, which the model then scores;
    back up   carry that score to the root, by Bellman's equation.

A model is far cheaper to call once with many rows than often with one. So the trials run in
*waves*: many for each person, side by side in arrays, with one call to the model for each wave.

Softmax selection with these back-ups is Boltzmann Tree Search (Painter and others, 2023). The
back-up over chance is the partial Bellman back-up of Keller and Helmert (2013).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agency._checks import check_count
from agency._engine.groups import Limits
from agency._engine.problem import STOP, Choose, Problem
from agency._engine.walk import Walk
from agency._keys import Array, first_of_each, mix, rank_within, uniform
from agency.policies._search_tree import SearchTree
from agency.policies.exact import solve
from agency.policy import Policy

_WAVES = 32  # with the trimming waves, this keeps a person under 50 calls to the model
_TRIMMING_WAVES = 6  # the last waves only take steps away, so that a plan has no idle ones
_TRIALS_PER_ROW = 2  # about half of all trials end at a row that is already scored
_FEWEST_TRIALS = 8  # in a wave, however few rows there are to spend
_SPENDING_WAVES = 24  # rows are released evenly over these, so that early waves cannot take all
_TRIMMING_ROWS = 0.03  # the share of rows kept back for the trimming waves
# Temperatures are shares of the best gain so far. Selection roams at first, and ends greedy.
_FIRST_TEMPERATURE, _LAST_TEMPERATURE, _TRIMMING_TEMPERATURE = 0.15, 0.003, 1e-12
_HABIT_TEMPERATURE = 0.3  # warm throughout, because a habit's record is only a hint
# How often a trial makes each choice. They were set on other seeds than those that we report.
_AT_ROOT = 0.5  # expands the root, which frees the whole budget for the new action
_RUN = 0.9  # repeats the new action, since many rewards come only after several steps
_HABIT = 0.3  # takes the action and its repeats from those that have done best in any line
_DROP = 0.7  # leaves out one action of the old line, to make room for the new one
_BACKWARDS = 0.5  # replays the old line backwards, so that the budget cuts off its other end
_FILL = 0.9  # spends what is then left on one more action
_TRIM = 0.1  # adds nothing, and so only takes steps away; all do in the trimming waves
_IMPROVISE = 0.1  # replaces a forbidden step by a random one, which finds chains of prerequisites
_ROWS_A_GROUP = 200_000  # over all who are searched for at once; this bounds the tree's memory
_ROWS_A_MEGABYTE = 100  # a large allowance needs a large tree, and is not refused for that


@dataclass(frozen=True)
class MCTS(Policy):
    """Monte Carlo tree search, which scores at most `queries` distinct rows for each person.

    With `prove`, a person whose reachable rows all fit in that allowance is solved exactly and
    marked `proven`. With `prove=False` the search always runs, and proves nothing.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> search = MCTS(queries=50, prove=False)
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=search)["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    queries: int = 1000
    prove: bool = True

    def __post_init__(self) -> None:
        check_count("queries", self.queries)
        if not isinstance(self.prove, bool | np.bool_):
            raise TypeError(f"prove must be True or False, not {self.prove!r}.")

    def _rows_to_prove(self) -> int:
        return self.queries

    def limits(self) -> Limits:
        megabytes = max(Limits().most_megabytes, self.queries / _ROWS_A_MEGABYTE)
        return Limits(max(1, _ROWS_A_GROUP // self.queries), most_megabytes=megabytes)

    def plan(self, problem: Problem) -> Choose:
        rows = self._rows_to_prove()
        if not self.prove:
            return search(problem, np.full(len(problem.people), self.queries), self.queries)
        # If the proof fails, at least half of the allowance must be left for the search.
        exact = solve(problem, Walk(problem, most_rows=rows), rows - self.queries // 2)
        if problem.proven.all():
            return exact
        limit = np.minimum(problem.queries.counts + self.queries, rows)
        searched = search(problem, limit, self.queries)
        return lambda person, state, left: np.where(
            problem.proven[person], exact(person, state, left), searched(person, state, left)
        )


@dataclass(frozen=True)
class Default(MCTS):
    """What `policy=None` means: exact up to 20,000 rows a person, and a search beyond that."""

    queries: int = 2000

    def _rows_to_prove(self) -> int:
        return 20_000


class Trials(NamedTuple):
    """One wave. A trial's luck depends on its person alone, and not on who else is advised."""

    person: Array
    keys: Array

    def luck(self, *purpose: int, count: int = 1) -> Array:
        """Numbers in [0, 1), (count, trials), which differ for each purpose."""
        return uniform(mix(self.keys, *purpose), count).T


class Line(NamedTuple):
    """Where each trial went, (steps, trials). After a trial's last move its actions are STOP."""

    nodes: Array
    actions: Array


def search(problem: Problem, limit: Array, queries: int) -> Choose:
    """The best policy found for each unproven person, who may be charged up to `limit` rows."""
    people = problem.people[~problem.proven]
    tree, spent = SearchTree(problem, people), problem.queries.counts.copy()
    cooling = np.geomspace(_FIRST_TEMPERATURE, _LAST_TEMPERATURE, _WAVES)
    person = people.repeat(max(_FEWEST_TRIALS, _TRIALS_PER_ROW * queries // _WAVES))
    for wave in range(_WAVES + _TRIMMING_WAVES * problem.mdp.can_stop):
        trials = Trials(person, mix(problem.seeds[person], wave, rank_within(person)))
        trimming = wave >= _WAVES
        released = 1 if trimming else min(1, (wave + 1) / _SPENDING_WAVES) * (1 - _TRIMMING_ROWS)

        line = select(tree, trials, _TRIMMING_TEMPERATURE if trimming else cooling[wave])
        head, plan = expand(tree, trials, line, trimming)
        line = roll_out(tree, trials, head, plan)
        tree.score(line.nodes, np.ceil(spent + released * (limit - spent)))
        back_up(tree, trials, line)
    return tree.policy()


def select(tree: SearchTree, trials: Trials, temperature: float) -> Line:
    """From the root, draw each action by a softmax of its value, until STOP or a new node."""
    nodes: list[Array] = []
    actions: list[Array] = []
    node, going = tree.roots[trials.person], np.arange(len(trials.person))
    while len(going):
        going = going[tree.has_value(node[going])]
        action, (choice, chance) = np.full(len(node), STOP), trials.luck(0, len(nodes), count=2)
        action[going] = tree.draw_action(node[going], temperature, choice[going])
        nodes.append(node.copy())
        actions.append(action)
        going = going[action[going] != STOP]
        node[going] = tree.draw_child(node[going], action[going], chance[going])
    return Line(np.array(nodes), np.array(actions))


def expand(tree: SearchTree, trials: Trials, line: Line, trimming: bool) -> tuple[Line, Array]:
    """Cut each line at one of its nodes. Returns its head, and the actions to try from there.

    They are a run of a new action, then the tail of the old line, and then a filler. Keeping the
    tail is what lets a trial change an early step and still be judged on a good ending.
    """
    trial, step = np.arange(len(trials.person)), np.arange(len(line.actions))[:, None]
    where, at_root, drop, backwards, trim, fill, filler = trials.luck(1, count=7)
    length = (line.actions != STOP).sum(axis=0)
    depth = (where * (length + (tree.steps_left(line.nodes[-1]) > 0))).astype(int)
    dropped = np.where(drop < _DROP, line.actions[depth, trial], STOP)
    depth[at_root < _AT_ROOT] = 0
    depth = np.where(tree.has_value(line.nodes[-1]), depth, length)  # a new node comes first
    node = line.nodes[depth, trial]
    head = Line(
        np.where(step < depth, line.nodes, node), np.where(step < depth, line.actions, STOP)
    )
    tail = np.where((step < depth) | (line.actions == dropped), STOP, line.actions)

    adds = ((trim >= _TRIM) & (not trimming)) | (not tree.problem.mdp.can_stop)
    action, repeats = _new_run(tree, trials, line, node)
    room = np.arange(tree.steps_left(node).max())[:, None]
    run = np.where(adds & (room < repeats), action, STOP)
    tail = np.where(adds & (backwards < _BACKWARDS), tail[::-1], tail)
    fills = (adds & (fill < _FILL)) | (not tree.problem.mdp.can_stop)
    rest = np.where(fills, (filler * tree.actions).astype(int), STOP)
    return head, np.vstack([run, tail, np.broadcast_to(rest, run.shape)])


def _new_run(tree: SearchTree, trials: Trials, line: Line, node: Array) -> tuple[Array, Array]:
    """An action for each trial, and how often to repeat it."""
    which, is_run, length, is_habit, habit = trials.luck(2, count=5)
    action = (which * tree.actions).astype(int)
    affordable = tree.left[node] // tree.graph.costs[action]
    repeats = 1 + (is_run < _RUN) * (length * affordable).astype(int)
    favourite, uses = tree.draw_habit(trials.person, _HABIT_TEMPERATURE, habit)
    lacking = uses - (line.actions == favourite).sum(axis=0)
    by_habit = (is_habit < _HABIT) & (lacking > 0)
    return np.where(by_habit, favourite, action), np.where(by_habit, lacking, repeats)


def roll_out(tree: SearchTree, trials: Trials, head: Line, plan: Array) -> Line:
    """Play the plan on from the head's last node, and add the nodes on the way to the tree.

    A step that is too dear, or not allowed, is skipped, unless the trial improvises.
    """
    node, nodes, actions = head.nodes[-1].copy(), [*head.nodes[:-1]], [*head.actions[:-1]]
    plan = np.take_along_axis(plan, np.argsort(plan == STOP, axis=0, kind="stable"), axis=0)
    going = np.arange(len(node))
    improvises = (trials.luck(3)[0] < _IMPROVISE) | (not tree.problem.mdp.can_stop)
    for step, wish in enumerate(plan):
        going = going[(wish[going] != STOP) & (tree.steps_left(node[going]) > 0)]
        if not len(going):
            break
        choice, chance = trials.luck(4, step, count=2)
        action = np.full(len(node), STOP)
        action[going] = tree.try_action(node[going], wish[going])
        if len(stuck := going[(action[going] == STOP) & improvises[going]]):
            other = tree.draw_allowed(node[stuck], choice[stuck])
            action[stuck] = tree.try_action(node[stuck], other)
        nodes.append(node.copy())
        actions.append(action)
        moved = going[action[going] != STOP]
        node[moved] = tree.draw_child(node[moved], action[moved], chance[moved])
    return Line(np.array([*nodes, node]), np.array([*actions, np.full(len(node), STOP)]))


def back_up(tree: SearchTree, trials: Trials, line: Line) -> None:
    """From the ending to the root: the expectation over chance, then the maximum over actions."""
    tree.update_values(line.nodes[-1])
    for node, action in zip(line.nodes[::-1], line.actions[::-1], strict=True):
        node, action = node[action != STOP], action[action != STOP]
        distinct = first_of_each(node * tree.actions + action)[1]
        node, action = node[distinct], action[distinct]
        tree.q[node, action] = tree.expected(tree.value, node, action)
        tree.update_values(node)
    tree.record_habits(trials.person, line.actions, tree.q[line.nodes[-1], STOP])
