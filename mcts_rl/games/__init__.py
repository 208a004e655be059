"""Compiled rules and move features. `game` says what a game provides."""
