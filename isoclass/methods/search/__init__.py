"""Searches over clusterings, and the indices that judge them."""
