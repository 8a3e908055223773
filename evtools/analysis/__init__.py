"""The questions that users ask of scores: the best cutoff, the best model, and what would change them."""
