"""Private copies of a user's environment, and snapshots of their state. Start with `replica`."""
