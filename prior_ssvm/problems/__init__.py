"""What is optimised, as the solvers see it."""
