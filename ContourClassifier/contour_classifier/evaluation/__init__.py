"""Measuring the classifier on cases with known organs."""
