"""Writes that count only once a remote or a server has accepted them."""
