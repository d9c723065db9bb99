"""An evolutionary search for good amounts, where there are too many to try them all.

A *candidate* is a number of units of each deterministic action. Each *generation* of candidates is
drawn around the best so far, and nearer to them than the last was. Once some candidate gets the
person approved, later ones must cost less.

The best amounts depend on how the stochastic actions turn out. So the search runs from several
*origins*: the start, and the outcomes of stochastic steps. Bellman's equation then picks the
stochastic steps that are worth taking.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    ActionIds,
    Array,
    Costs,
    Keys,
    Mask,
    NodeIds,
    Positions,
    Units,
    Utilities,
    first_positions,
    rank_within,
)
from agency._util.keys import mix, uniform
from agency.engine.action_space import ActionSpace
from agency.engine.exact.known import best_policy
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, Choose, Problem, Solution
from agency.policies.base import Policy

_CANDIDATES = 256  # from one origin, in one generation
_KEPT = 40  # the best candidates, around which the next generation is drawn
# Each generation's spread, as a fraction of what a person can take. The first eight roam
# everywhere.
_ROAMING_SPREAD = 2
_SPREADS = [*[_ROAMING_SPREAD] * 8, *np.geomspace(1.5, 0.01, 12)]
_LEAST_SPREAD = 1.5  # units
_CHANGE_PROBABILITY = 0.7  # that a candidate changes each amount
_ANY_SCALE_SHARE = 0.25  # of roaming candidates, which are as likely to move by tens as thousands
_MOST_ORIGINS = 8  # for one person
_STOCHASTIC_DEPTH = 3  # stochastic steps that are tried before any amount


class Candidates(NamedTuple):
    """The best candidates from each origin, the best first."""

    units: Units  # (origins, candidates, actions)
    utility: Utilities  # (origins, candidates)
    order: ActionIds  # (origins, candidates, actions): the actions as they are taken


def search_amounts(problem: Problem, on_grid: Policy) -> Solution:
    """`on_grid` gives a rough plan with the ordinary actions. The search sets the amounts."""
    if not problem.mdp.can_stop:  # a candidate would have to fill the whole budget
        return on_grid.plan(problem)
    nodes = Nodes(problem)
    roots = nodes.add_roots()
    rough = []
    if not problem.space.is_amount.all():
        rough = _steps_of(nodes, on_grid.plan(problem).choose)
    stochastic = _stochastic_steps_first(nodes, roots)
    origins = _origins(nodes, roots, rough, stochastic)
    best = _evolved(nodes, origins, _first_candidates(nodes, origins, rough))
    # A candidate that came from the rough plan has no order, and its steps are there already.
    _, found = nodes.follow(origins, best.units[:, 0], best.order[:, 0])
    person, state, _ = nodes.situations(np.arange(len(nodes)))
    return Solution(best_policy(nodes, [*rough, *stochastic, *found], problem.ask(person, state)))


def search_step_values(problem: Problem, on_grid: Policy) -> Utilities:
    """As `Policy.first_step_values`, with a search for the amounts after each first action."""
    values = on_grid.first_step_values(problem)
    if not problem.mdp.can_stop:
        return values
    nodes = Nodes(problem)
    roots = nodes.add_roots()
    for action in np.flatnonzero(_is_deterministic(problem.space)).tolist():
        nothing = _first_candidates(nodes, roots, [])
        nothing.utility[:] = -np.inf  # doing nothing does not start with this action
        best = _evolved(nodes, roots, nothing, first_action=action)
        found = np.where(best.units[:, 0, action] > 0, best.utility[:, 0], np.nan)
        values[:, action] = np.fmax(values[:, action], found)
    return values


def _is_deterministic(space: ActionSpace) -> Mask:
    return np.array([not space.mdp.terms[name].can_fail for name in space.mdp.actions])


def _steps_of(nodes: Nodes, choose: Choose) -> list[Transitions]:
    """Every step that this policy takes, whatever chance does."""
    layers = []
    node = np.arange(len(nodes))
    while len(node):
        step = choose(*nodes.situations(node))
        old_size = len(nodes)
        layers.append(nodes.grow(node[step > STOP], step[step > STOP]))
        node = np.arange(old_size, len(nodes))
    return layers


def _stochastic_steps_first(nodes: Nodes, node: NodeIds) -> list[Transitions]:
    """Stochastic steps before all else, as they usually should be: a person then knows more."""
    space = nodes.graph.space
    stochastic = np.flatnonzero(~_is_deterministic(space)[space.action])
    if not len(stochastic):
        return []
    layers = []
    for _ in range(_STOCHASTIC_DEPTH):
        layers.append(nodes.grow(node.repeat(len(stochastic)), np.tile(stochastic, len(node))))
        node = _first_few(nodes, _stochastic_outcomes(layers[-1:]))
    return layers


def _stochastic_outcomes(layers: list[Transitions]) -> NodeIds:
    """The outcomes of those steps that have more than one."""
    outcomes = [np.zeros(0, int)]
    for layer in layers:
        is_stochastic = (layer.child[:, 1:] != NONE).any(axis=1)
        outcomes.append(layer.child[is_stochastic].ravel())
    return np.concatenate(outcomes)


def _first_few(nodes: Nodes, node: NodeIds) -> NodeIds:
    """Each person's first few distinct nodes."""
    node = node[first_positions(node)]
    node = node[np.argsort(nodes.person[node], kind="stable")]
    return node[rank_within(nodes.person[node]) < _MOST_ORIGINS]


def _origins(nodes: Nodes, roots: NodeIds, *sources: list[Transitions]) -> NodeIds:
    """Where to search from: the start, and then the stochastic outcomes of each source in turn."""
    outcomes = [_first_few(nodes, _stochastic_outcomes(layers)) for layers in sources]
    turn = np.concatenate([rank_within(nodes.person[node]) for node in outcomes])
    in_turn = np.concatenate(outcomes)[np.argsort(turn, kind="stable")]
    return _first_few(nodes, np.append(roots, in_turn))


def _first_candidates(nodes: Nodes, origins: NodeIds, rough: list[Transitions]) -> Candidates:
    """Doing nothing, and the deterministic steps that the rough policy takes from each origin."""
    space = nodes.graph.space
    is_deterministic = _is_deterministic(space)
    # From each node, where the rough plan ends if every step succeeds, and the units that it takes.
    end = np.arange(len(nodes))
    units = np.zeros((len(nodes), len(space.up_to)), int)
    for parent, step, child in reversed(rough):
        action, size = space.parts(step)
        end[parent] = end[child[:, 0]]
        units[parent] = units[child[:, 0]]
        units[parent, action] += size

    person, state, _ = nodes.situations(np.column_stack([origins, end[origins]]).ravel())
    utility = nodes.problem.ask(person, state).reshape(-1, 2)
    # The rough plan is a hint. Its score is known only if none of its steps can fail.
    can_fail = units[origins][:, ~is_deterministic].any(axis=1)
    utility[can_fail, 1] = -np.inf
    rough_units = units[origins] * is_deterministic
    both = np.stack([np.zeros_like(rough_units), rough_units], axis=1)
    return Candidates(both, utility, np.full(both.shape, NONE))


def _evolved(
    nodes: Nodes, origins: NodeIds, best: Candidates, first_action: int = NONE
) -> Candidates:
    """The best candidates after every generation. Each must start with any `first_action`."""
    problem = nodes.problem
    space = nodes.graph.space
    person, state, budget_left = nodes.situations(origins)
    states = nodes.graph.states[state]
    most_units = space.affordable(budget_left)
    for action in np.flatnonzero(space.is_amount).tolist():  # a bound may be far short of `up_to`
        allowed = space.most(states, action, most_units[:, action])
        most_units[:, action] = np.where(allowed > 0, allowed, most_units[:, action])

    origin = np.arange(len(origins)).repeat(_CANDIDATES)  # of each new candidate
    for generation, spread in enumerate(_SPREADS):
        cost_to_beat = space.cost_units.covering(_cheapest_recourse(problem, best))
        ceiling = np.minimum(budget_left, cost_to_beat)
        spreads = spread * np.minimum(most_units, space.affordable(ceiling))[origin]
        keys = mix(problem.seeds[person[origin]], generation, rank_within(origin))
        wishes = _drawn(space, best.units, origin, spreads, keys, roams=spread == _ROAMING_SPREAD)
        wishes *= _is_deterministic(space)

        [order_draws] = uniform(mix(problem.seed, generation), len(space.up_to))
        order = np.argsort(order_draws)
        order = order[np.argsort(order != first_action, kind="stable")]
        ends, taken = space.play(states[origin], wishes, ceiling[origin], order)
        scores, _ = problem.queries.of_rows(person[origin], problem.mdp.observe(ends))
        utility = problem.sign * scores
        if first_action != NONE:
            utility[taken[:, first_action] == 0] = -np.inf

        taken = taken.reshape(len(origins), _CANDIDATES, -1)
        orders = np.broadcast_to(order, taken.shape)
        new = Candidates(taken, utility.reshape(-1, _CANDIDATES), orders)
        old_and_new = Candidates(*map(np.hstack, zip(best, new, strict=True)))
        best = _fittest(problem, old_and_new)
    return best


def _cheapest_recourse(problem: Problem, candidates: Candidates) -> Costs:
    """(origins,): the least cost of a candidate that is approved, or infinity."""
    cost = candidates.units @ problem.space.unit_prices
    return np.where(problem.is_approved(candidates.utility), cost, np.inf).min(axis=1)


@np.errstate(invalid="ignore")
def _fittest(problem: Problem, candidates: Candidates) -> Candidates:
    """The cheapest recourse first, and then the best scores among the candidates that cost less."""
    cost = candidates.units @ problem.space.unit_prices
    top = candidates.utility.max(axis=1, keepdims=True)
    # A score within rounding error of the best ties with it, so that the cheaper one wins.
    merit = np.where(problem.outscores(top, candidates.utility), candidates.utility, top)
    merit[problem.is_approved(candidates.utility)] = np.inf
    merit[cost > _cheapest_recourse(problem, candidates)[:, None]] = -np.inf
    ranked = np.lexsort((cost, -merit))
    kept = (np.arange(len(cost))[:, None], ranked[:, :_KEPT])
    return Candidates(*(field[kept] for field in candidates))


def _drawn(
    space: ActionSpace, kept: Units, origin: Positions, spreads: Array, keys: Keys, roams: bool
) -> Units:
    """(candidates, actions): units near those of a kept candidate. The better ones are likelier."""
    parent_draw, size_draw, scale_draw = uniform(keys, 3).T[:, :, None]
    shift_draws = uniform(mix(keys, 0), len(space.up_to))
    change_draws = uniform(mix(keys, 1), len(space.up_to))
    parent = (parent_draw[:, 0] ** 2 * kept.shape[1]).astype(int)

    ordinary_actions = np.sum(~space.is_amount)
    change_probability = np.where(space.is_amount, _CHANGE_PROBABILITY, 1 / (1 + ordinary_actions))
    is_any_scale = (scale_draw < _ANY_SCALE_SHARE) & roams
    radius = np.where(is_any_scale, spreads**size_draw, spreads * size_draw)
    radius = np.maximum(radius, _LEAST_SPREAD)
    shifts = (change_draws < change_probability) * (2 * shift_draws - 1) * radius
    return np.rint(kept[origin, parent] + shifts).clip(0).astype(int)
