"""Pages for a web browser: a search tree, an episode, and a game to play."""
