"""Ways to spend a budget on a plan. Start with `driver`, then `serial`."""
