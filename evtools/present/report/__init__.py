"""What should a manager read? One page that opens anywhere."""
