"""Runs the product and the real tools as a person does."""
