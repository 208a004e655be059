"""Game records. `sources` finds files, a format's module reads one, and `replay` checks games."""
