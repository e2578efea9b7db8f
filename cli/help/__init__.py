"""Help, examples and completion."""
