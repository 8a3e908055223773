"""What every kind of decision shares: limits, cutoffs, resampling and forecasts."""
