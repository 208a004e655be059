"""The parts of training a network. Only `learner` imports torch."""
