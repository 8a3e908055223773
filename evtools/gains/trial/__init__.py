"""The profit that targeting causes, from a randomized campaign."""
