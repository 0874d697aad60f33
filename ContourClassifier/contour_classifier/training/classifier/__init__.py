"""Training the structure classifier."""
