"""Several issues that are created together, and the files that describe them."""
