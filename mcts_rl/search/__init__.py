"""The tree search. It knows no game, no Gymnasium and no model.

Read `protocols` (what search asks of a world), `tree` (what it stores), then `phases` (one
simulation). `selection`, `backup` and `solver` hold the formulas, and `outcomes` finds the node
after a chance event. `budget` spends a budget, and `choice` reads the move from the tree. Where
states repeat, `graph` merges them instead. `batching`, `sharing`, `exchange` and `map_reduce`
arrange the phases for networks, threads and clusters.
"""
