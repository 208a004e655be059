"""Bandits: the regret of their rules, and the analysis of experiments."""
