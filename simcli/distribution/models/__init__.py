"""Joint distributions of (X, Z). `base` defines their interface."""
