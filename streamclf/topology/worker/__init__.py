"""The worker service, and one batch from input to output."""
