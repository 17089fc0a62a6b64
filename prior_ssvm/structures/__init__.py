"""What is predicted, as the solvers see it."""
