"""The merge of a bead after each of its events, at a cost that the earlier ones do not raise."""
