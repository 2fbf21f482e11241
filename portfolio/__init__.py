"""Safe portfolio allocation: an online learner under a floor set by your own benchmark."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi, so that start-up pays only for what runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
