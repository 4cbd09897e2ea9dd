"""`streamclf serve`: the same answers over HTTP."""
