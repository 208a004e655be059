"""mcts-rl as a Go engine, in version 2 of the Go Text Protocol."""
