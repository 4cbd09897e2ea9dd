"""A schema registry's binary records as JSON."""
