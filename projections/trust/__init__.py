"""Whose names are proved, and which judgments count. Folds never look at any of this."""
