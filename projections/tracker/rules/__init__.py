"""Pure rules: a board and a request give changes, or a refusal. Folds never judge."""
