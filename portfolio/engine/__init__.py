"""The three accounts, their costs, the guard and the backtest."""
