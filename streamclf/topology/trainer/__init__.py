"""The trainer service: feedback in, examples kept, models out."""
