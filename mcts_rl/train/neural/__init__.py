"""The parts of training a network. Only `learner` and `optimiser` import torch."""
