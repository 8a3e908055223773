"""Which cutoff earns the most?"""
