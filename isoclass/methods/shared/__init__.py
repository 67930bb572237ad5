"""What several classifiers build on."""
