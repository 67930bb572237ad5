"""Bytes only: rasters, vectors, tables, signature formats and safe publishing."""
