"""Orbital mechanics. Lengths are in m, speeds in m/s, and epochs in days from 2000-01-01 00:00."""
