"""Planning from observations alone: a belief as particles, in Python and in compiled rules."""
