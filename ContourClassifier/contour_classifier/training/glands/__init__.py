"""Training the networks that locate and draw the salivary glands."""
