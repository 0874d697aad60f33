"""Slice votes and the decision for a whole set, from geometry alone."""
