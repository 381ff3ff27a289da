"""Work, depth, bytes and the choice of schedule: pure functions of a graph and a machine."""
