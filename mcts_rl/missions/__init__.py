"""Interplanetary missions: the time-slot problem, its orbits, files, prior and pictures."""
