"""Runs navqa from a checkout: `python cli.py --help`."""

from navqa.cli.app import main

if __name__ == "__main__":
    main()
