"""Scores, intervals and verdicts. Nothing here renders them."""
