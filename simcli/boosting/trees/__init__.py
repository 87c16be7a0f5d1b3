"""Trees and ensembles: their representation, and their evaluation at points."""
