"""Is the input fit to use? The one place that checks it."""
