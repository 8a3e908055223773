"""The three kinds of gains: of a holdout, of a trial, and of rows that stay in an engine."""
