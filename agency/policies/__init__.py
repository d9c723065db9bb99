"""Every way of choosing a step.

base                     what a policy is, Eq. 2, and the user's own `Rule` and `Explainer`
greedy, gradient, lime   local advice, which looks one step ahead; `lime_weights` fits LIME
curves                   advice from one what-if curve for each action; `allocations` adds them up
exact, mcts/, beam       planners
amounts                  a search over actions that have amounts
default                  a proof where that fits, and else one of the searches
dqn, random, plan_in     learned advice, none, and advice from a wrong action model

A new policy is a file here, with a frozen dataclass that has `Policy.plan`, or `Local.believed` if
it looks one step ahead. If it knows nothing of thresholds, `until_reached` makes it stop at one.
`agency/__init__.py` then exports it.
"""
