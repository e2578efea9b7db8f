"""Private copies of a bundle, a remote or a server, from which `--from` answers."""
