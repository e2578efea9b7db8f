"""The `.beads` folder and the repository round it."""
