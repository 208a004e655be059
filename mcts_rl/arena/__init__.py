"""Matches, self-play and their statistics."""
