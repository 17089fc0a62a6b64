"""Priors, the baselines, and the choice of C."""
