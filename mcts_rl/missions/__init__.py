"""Planning a whole mission: search on grids of slots, then refinement of the dates."""
