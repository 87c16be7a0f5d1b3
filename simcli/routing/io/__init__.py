"""Readers of network and demand files. `loaders` is the entry point."""
