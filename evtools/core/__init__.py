"""What every part shares: arrays, errors, names, cells, and how a result states its findings."""
