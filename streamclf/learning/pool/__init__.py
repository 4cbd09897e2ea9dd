"""Learning from texts that nobody labelled: the pool."""
