"""Exact feature selection and Parkinson's detection from voice tables."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi, where type checkers see them too. Each loads on first use:
# scikit-learn alone takes longer to import than `pdfast --help` may.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [
    name for name in __all__ if name not in ("criteria", "datasets", "fuzzy", "plot", "studies")
]
