"""Arithmetic on arrays: moments, covariances, signatures, separability and estimates."""
