"""The public API: the only package that joins the others."""
