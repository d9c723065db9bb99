"""The true optimum: walk what people can reach, score it, and solve Bellman's equation.

prove         does those three, for budgets, thresholds, no budget, chance and amounts alike
walk          grows the nodes, the cheapest first; `sizes` sees early if they cannot fit
solve         is Bellman's equation, with which every search ends too
known         solves the part of a problem that a search has scored
regions       is branch and bound, for amounts that are `monotone`, which that file tests
steps_table   is the one fast path, for sure steps of equal cost
"""
