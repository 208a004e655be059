"""Learned priors: the Bradley-Terry fit, the pattern prior it yields, and the prior file."""
