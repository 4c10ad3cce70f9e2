"""Imports the packages that only some features need."""

import importlib
from types import ModuleType


def require(extra: str, module: str) -> ModuleType:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This feature needs {module}, from stumpwise's '{extra}' extra. Run "
            f'`pip install ".[{extra}]"` in a clone of stumpwise, or `pip install {package}`.',
            name=module,
        ) from error
