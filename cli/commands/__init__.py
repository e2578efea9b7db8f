"""One module a command, named for it, with its click command as `command`."""
