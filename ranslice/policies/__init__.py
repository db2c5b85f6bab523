"""Networks, learning rules, estimators and baselines."""
