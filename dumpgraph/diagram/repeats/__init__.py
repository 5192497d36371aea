"""Find the blocks of a graph that repeat, in series or in parallel."""
