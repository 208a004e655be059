"""Evaluators and what they use: rollouts, patterns, networks, users' functions and prior files."""
