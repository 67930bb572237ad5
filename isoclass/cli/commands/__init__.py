"""A module for the classifiers, and one for each other command."""
