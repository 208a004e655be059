"""Each kind of environment as search sees it. Start with `world`, then `gymnasium`."""
