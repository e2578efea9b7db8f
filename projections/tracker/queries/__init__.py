"""Questions that are answered from a board."""
