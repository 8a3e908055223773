"""The ``evtools`` command."""
