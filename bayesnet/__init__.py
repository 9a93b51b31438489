"""Bayesian structure learning: the posterior over DAGs, with a convergence verdict."""

import os

import lazy_loader

__version__ = "0.3.0"

# In a checkout, `samplers` and `diagnostics` stand beside this folder. Links lead to them, but Git
# makes none on most Windows machines.
if not os.path.isdir(os.path.join(__path__[0], "samplers")):
    __path__.append(os.path.dirname(__path__[0]))

# The public names are listed in __init__.pyi and load on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
