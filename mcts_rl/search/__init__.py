"""The tree search. It knows no game, no Gymnasium and no model.

Read `simulator` (what search asks of a world), `tree` (what it stores), then `phases` (one
simulation). `selection`, `backup` and `solver` hold the formulas. `driver` spends a budget, and
`choice` reads the move from the tree. Where states repeat, `graph` merges them instead.
`sharing`, `exchange` and `map_reduce` arrange the phases for threads and clusters.
"""
