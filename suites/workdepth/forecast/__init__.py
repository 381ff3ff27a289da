"""Predictions with no run, and how well earlier ones held."""
