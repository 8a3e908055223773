"""Who are they? The attributes that tell the classes apart, and segments as rules."""
