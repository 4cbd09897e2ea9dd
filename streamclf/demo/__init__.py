"""The whole topology on the embedded broker: a story to watch, and then a place to try things."""
