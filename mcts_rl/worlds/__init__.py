"""Worlds as search sees them: compiled games and Python environments. Start with `world`."""
