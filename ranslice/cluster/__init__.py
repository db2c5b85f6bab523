"""Cell workers and parallel jobs on Ray."""
