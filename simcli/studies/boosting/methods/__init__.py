"""What a cell fits to its samples. `base` defines the interface."""
