"""Files that crops are imported from."""
