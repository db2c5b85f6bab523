"""Studies: scenarios, entries and seeds as data, with their statistics and report."""
