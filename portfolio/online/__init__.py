"""Online optimisation for any loss: learners, and the combiners that make them safe."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi: a backtest needs few of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
