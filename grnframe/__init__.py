"""Complete a partly known gene-regulatory network from expression data.

The public names are listed in `__init__.pyi`. They load on first use, so that the command line
starts without any numerical library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
