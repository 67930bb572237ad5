"""What `plot` draws. Only `sheet`, `maps` and `spectra` import matplotlib, and `library` loads them."""
