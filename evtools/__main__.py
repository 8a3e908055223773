"""``python -m evtools``."""

from evtools.cli.main import main

if __name__ == "__main__":
    main()
