"""What editors, git and users' scripts get from a workspace."""
