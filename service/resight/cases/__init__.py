"""Cases: reviews, the searches behind them, and exports."""
