"""The trials of a Monte Carlo tree search for Eq. 3.

    pi* = argmax over policies pi of  E[D(s_final)],  s_final ~ H_pi(s)           (Eq. 3)

H_pi(s) is where a person ends up who starts at s and follows pi, and D is the model. The search
grows a tree from s by *trials*. A trial takes four steps, and its path is called a *trajectory*:

    select    walk down the tree, preferring the actions with the highest values;
    expand    choose a node on that trajectory, and a new action by which to leave it;
    roll out  take that action and play on to a terminal state, adding every node to the tree;
    back up   carry the model's score of the terminal state to the root, by Bellman's equation.

This differs from the textbook's UCT in three ways. A node's value is the best that is known below
it, and not an average. Selection draws by a softmax of those values, so there are no visit counts.
And a roll-out is not all random: it reuses most of the selected trajectory.

A model is far cheaper to call once with many rows than often with one. So the trials run in
*waves*: many for each person, side by side in arrays, with one call to the model for each wave.
`waves.py` has their timetable, and `tree.py` keeps the values. The first trials are not
drawn at all: `opening.py` takes them from what-if curves, with at most half of the queries.

Softmax selection with these back-ups is Boltzmann Tree Search (Painter and others, 2023). The
back-up over chance is the partial Bellman back-up of Keller and Helmert (2013).
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP, Problem
from agency.policies.mcts.batches import Batch, opening_wave, waves
from agency.policies.mcts.opening import first_plans, follow_curves
from agency.policies.mcts.plan_queue import PlanQueue
from agency.policies.mcts.tree import SearchTree

# These shares of the trials were chosen on other seeds than those that we report.
_AT_ROOT = 0.8  # leave the trajectory at its root, which frees the whole budget for the new action
_DROP = 0.7  # leave out an action of the old trajectory, to make room for the new one
_SWAP = 0.35  # of the trials that mix: leave out only one step, and put one in its place


class Trajectory(NamedTuple):
    """Where each trial went, as arrays of (steps, trials).

    STOP stands for no move at that step, and other moves may follow it. `nodes[-1]` is terminal.
    """

    nodes: Array
    actions: Array

    def split(self, cut: Array) -> tuple["Trajectory", Array]:
        """The *head*, which ends after `cut` steps, and the *tail*: the actions from there on."""
        in_head = np.arange(len(self.nodes))[:, None] < cut
        nodes = np.where(in_head, self.nodes, _at_step(self.nodes, cut))
        head = Trajectory(nodes, np.where(in_head, self.actions, STOP))
        return head, np.where(in_head, STOP, self.actions)


def _at_step(values: Array, step: Array) -> Array:
    """Each trial's value at its own step."""
    return values[step, np.arange(len(step))]


def searched(problem: Problem, limit: Array, queries: int) -> SearchTree:
    """The tree after a whole search, for people who may be charged up to `limit` rows."""
    tree = SearchTree(problem, queries)
    open_with_curves(tree, limit - queries / 2)
    for wave in waves(tree, limit):
        trajectory = select(tree, wave)
        head, plan = expand(tree, wave, trajectory)
        trajectory = roll_out(tree, wave, head, plan)
        back_up(tree, wave, trajectory)
    return tree


def open_with_curves(tree: SearchTree, limit: Array) -> None:
    if tree.problem.mdp.can_stop:
        person, plans, can_unlock = first_plans(tree, limit)
        wave = opening_wave(tree, person, limit, hopeful=can_unlock)  # a failure would hide it
        roots = Trajectory(tree.roots[None, person], np.full((1, len(person)), STOP))
        back_up(tree, wave, roll_out(tree, wave, roots, plans))
    if not tree.problem.cheapest_is_enough:  # one plan does not say what to do after a failure
        follow_curves(tree, limit)


def select(tree: SearchTree, wave: Batch) -> Trajectory:
    """From the root, draw each action by a softmax of its value, until STOP or a new node."""
    nodes: list[Array] = []
    actions: list[Array] = []
    node, going = tree.roots[wave.person], np.arange(len(wave.person))
    while len(going):
        going = going[tree.has_value(node[going])]
        action = np.full(len(node), STOP)
        choice, chance = wave.draws("select", len(nodes), count=2, trials=going)
        action[going] = drawn = tree.draw_action(node[going], wave.temperature[going], choice)
        nodes.append(node.copy())
        actions.append(action)
        moves = drawn != STOP
        going = going[moves]
        node[going] = tree.draw_child(node[going], drawn[moves], chance[moves])
    return Trajectory(np.array(nodes), np.array(actions))


def expand(tree: SearchTree, wave: Batch, trajectory: Trajectory) -> tuple[Trajectory, Array]:
    """Cut each trajectory at one of its nodes. Returns the head before it, and a plan from there.

    The plan is a *run* of one new action, then the tail of the old trajectory, and then a random
    action for whatever budget is left. One old action is usually left out of the tail, with all of
    its uses there. The trajectory A B A B, cut after its first step and with B left out, gives the
    head A and a plan such as C C, A, D D D. Keeping the tail lets a trial change an early step, and
    still be judged on a good terminal state. A *trimming* wave plans only the tail.

    Such plans have few different actions, so they soon repeat. Someone who has rows to spare
    therefore *mixes*: their runs are shorter, the rest is a mix such as D E F, and some trials only
    *swap* one step for another.
    """
    where, at_root, drop, which, size, filler = wave.draws("expand", count=6)
    terminal, length = trajectory.nodes[-1], (trajectory.actions != STOP).sum(axis=0)
    # Pick one step, or the end if it has budget to spare. Cut just before it, or at the root.
    picked = (where * (length + (tree.steps_left(terminal) > 0))).astype(int)
    cut = np.where(at_root < _AT_ROOT, 0, picked)
    cut = np.where(tree.has_value(terminal), cut, length)  # one with no value yet is played on
    head, tail = trajectory.split(cut)
    is_swap, is_picked = wave.mixing & (drop < _SWAP), np.arange(len(tail))[:, None] == picked
    is_dropped = (drop < _DROP) & (tail == _at_step(trajectory.actions, picked))
    tail[np.where(is_swap, is_picked, is_dropped)] = STOP
    if wave.trimming:
        return head, tail
    start, action = head.nodes[-1], (which * tree.actions).astype(int)
    more = np.where(is_swap, 0, tree.budget_left[start] // tree.graph.costs[action])
    place = np.arange(tree.steps_left(start).max())[:, None]
    run = np.where(place <= np.where(wave.mixing, size**2, size) * more, action, STOP)
    rest = np.where(wave.mixing, wave.draws("mix", count=len(place)), filler) * tree.actions
    return head, np.vstack([run, tail, rest.astype(int)])


def roll_out(tree: SearchTree, wave: Batch, head: Trajectory, plan: Array) -> Trajectory:
    """Play the plan on from the head's last node, and add the nodes on the way to the tree.

    A step is struck from the plan as it is tried. An action that is too dear or not allowed is
    struck out altogether. In a wave that *improvises*, any allowed action is taken in its place.
    """
    nodes = [*head.nodes]
    actions = [*head.actions[:-1]]
    queue = PlanQueue(plan)
    going = np.arange(len(wave.person))
    for step in count():
        node = nodes[-1].take(going)
        wish = queue.peek(going)
        has_more = (wish != STOP) & (tree.steps_left(node) > 0)
        going = going[has_more]
        if not len(going):
            break
        node = node[has_more]
        wish = wish[has_more]
        queue.advance(going)
        if wave.improvising:
            [choice] = wave.draws("roll out", step, count=1, trials=going)
            wish = tree.or_any_allowed(node, wish, choice)
        child = tree.try_action(node, wish)
        refused = (child[:, 0] == NONE).nonzero()[0]
        if len(refused):
            queue.strike(going.take(refused), wish.take(refused))

        works = (child[:, 0] != NONE).nonzero()[0]
        moved = going.take(works)
        actions.append(np.full(len(wave.person), STOP))
        actions[-1][moved] = taken = wish.take(works)
        nodes.append(nodes[-1].copy())
        if tree.problem.mdp.outcomes == 1:
            nodes[-1][moved] = child.take(works)
        else:
            _, chance = wave.draws("roll out", step, count=2, trials=moved)
            chance[np.broadcast_to(wave.hopeful, len(wave.person))[moved]] = 0
            nodes[-1][moved] = tree.draw_child(node.take(works), taken, chance)
    return Trajectory(np.array(nodes), np.array([*actions, np.full(len(wave.person), STOP)]))


def back_up(tree: SearchTree, wave: Batch, trajectory: Trajectory) -> None:
    """Score the end, and carry that to the root: the mean over chance, then the best action."""
    tree.score(trajectory.nodes, wave.limit, whole=wave.hopeful)
    tree.update_values(trajectory.nodes[-1])
    for node, action in zip(trajectory.nodes[::-1], trajectory.actions[::-1], strict=True):
        moved = (action != STOP).nonzero()[0]
        moves = node.take(moved) * tree.actions + action.take(moved)
        tree.update_moves(*np.divmod(distinct(moves), tree.actions))
