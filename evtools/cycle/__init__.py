"""A campaign's cycle: decide on a policy, to apply it to new customers."""
