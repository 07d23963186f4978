"""What the benchmarks share."""

import argparse
from pathlib import Path

OWN_DATA = Path(__file__).parent / "data"
FIXTURES = Path(__file__).parent.parent / "fixtures"


def parser(purpose: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=purpose)
    arguments.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md describes")
    arguments.add_argument("--store", type=Path, help="a store to use and keep")
    return arguments
