"""Helpers that drive the product as its users do."""
