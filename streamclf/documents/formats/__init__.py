"""A module for each kind of file, with `read(data, limits)`."""
