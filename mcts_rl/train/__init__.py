"""Learning priors from games, and measuring how well they predict other games."""
