"""The classifiers. Each is a class of parameters that fits a model, and neither opens files nor prints."""
