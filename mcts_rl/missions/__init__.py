"""Interplanetary missions: their files, orbits, search, refinement, prior and pictures."""
