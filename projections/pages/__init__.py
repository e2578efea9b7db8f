"""The HTML pages. `web/` has their markup, styles and scripts."""
