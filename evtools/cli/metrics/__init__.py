"""The command ``evtools metrics``, with a module for each kind of outcome."""
