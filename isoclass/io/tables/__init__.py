"""Tables that users save."""
