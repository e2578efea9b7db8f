"""Creating, describing, configuring and checking a workspace."""
