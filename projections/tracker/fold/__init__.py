"""How events become beads, indexes and the ready frontier."""
