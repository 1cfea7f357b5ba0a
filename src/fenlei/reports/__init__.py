"""From results to pages, plots and tables for people."""
