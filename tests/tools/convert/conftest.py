import shutil

import pytest


@pytest.fixture(scope="session")
def tile(root):
    """tile("rows") names a value in the walk-through's spec."""
    return lambda name: f"{root}/docs/examples/bank_conflict.layout:{name}"


@pytest.fixture(scope="session")
def compiler(skip):
    return lambda name: shutil.which(name) or skip(name)
