"""The annotators' web console: thin pages over the client and the library."""
