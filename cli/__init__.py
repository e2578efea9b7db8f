"""The `bd` command: parses, calls one operation, prints. It holds no rule."""
