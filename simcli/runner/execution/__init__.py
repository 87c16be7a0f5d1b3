"""Scheduling of replicates, and their execution on local or cluster workers."""
