"""The services, their messages, and the client that programs, commands and the console share."""
