"""Rasters, through GDAL."""
