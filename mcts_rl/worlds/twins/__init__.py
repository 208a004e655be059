"""Searching compiled rules in place of the Python environment that they match: its twin."""
