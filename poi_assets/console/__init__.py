"""Progress and messages for whoever is waiting, at a terminal or in a notebook."""
