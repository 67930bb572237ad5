"""Pictures of maps and results. Most of these modules import matplotlib, so call `library.load_matplotlib` first."""
