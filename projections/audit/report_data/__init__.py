"""What the report is given to show: beads, events, judgments and what is missing."""
