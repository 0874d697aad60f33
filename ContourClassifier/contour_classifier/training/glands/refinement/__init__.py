"""Training the refiners. All examples stay on the device, and are augmented there."""
