"""The calls that the pages make. Each is a plain blocking method, which the server runs on a thread."""
