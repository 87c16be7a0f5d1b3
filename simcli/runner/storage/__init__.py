"""The files of a results directory: stored replicates, tables, manifest and history."""
