"""Arithmetic on arrays: moments, covariances, signatures, rules, separability and estimates."""
