"""Networks. They need torch."""
