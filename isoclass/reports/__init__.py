"""Results as text, JSON, CSV and pictures."""
