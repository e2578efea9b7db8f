"""`python -m beadlog` is `bd`."""

from beadlog.cli.main import main

if __name__ == "__main__":
    main()
