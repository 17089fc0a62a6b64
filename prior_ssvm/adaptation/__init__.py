"""Priors, their alignment with a target, and the paper's baselines."""
