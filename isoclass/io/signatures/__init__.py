"""The formats of signatures and saved components."""
