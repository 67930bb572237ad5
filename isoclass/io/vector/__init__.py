"""Polygons and points."""
