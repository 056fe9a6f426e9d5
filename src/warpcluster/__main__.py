"""`python -m warpcluster`."""

from warpcluster.cli.main import main

if __name__ == "__main__":
    main()
