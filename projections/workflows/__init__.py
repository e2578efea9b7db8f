"""Repeatable work: formulas, and the molecules, wisps and gates that are stamped from them."""
