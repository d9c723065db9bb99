"""The machinery under the policies. A call passes through its files in this order:

groups         splits the people into groups, and gives each a graph
action_space   numbers the steps, each an action and its units; `ticks` counts their costs
asking         asks the MDP whether steps are allowed, and where they lead
effects        remembers what a step does, by the few columns on which that depends
graph          numbers the states, and works out their transitions when they are first needed
problem        adds the people, their budget and their goal; a policy answers it with a solution
queries        is the door through which a problem asks the model, and counts the rows
companions     picks the table's rows that test whether a score depends on its batch
answers        checks what the model has said, once the plans are made
ties           checks whether a classifier approves rows that score exactly the threshold
nodes          holds what a planner has looked at: a node for each person, state and budget left
exact/         finds the best policy over those nodes
outcomes       follows any solution through chance, and makes the table of results
handover       lets one planner take over from another

`tree` adds to the nodes what a search needs. `features` describes rows as numbers, for the
policies that need slopes. `what_if` scores each action taken once, twice and so on.
"""
