from . import online as online
from .errors import DataError as DataError
from .errors import PortfolioError as PortfolioError
from .errors import SettingError as SettingError
from .errors import StrategyError as StrategyError
from .market.prices import read_prices as read_prices
from .market.yahoo import download_prices as download_prices
