"""The figures and the report of a run, drawn from its folder alone."""

from .rendering import render, save_figures

__all__ = ["render", "save_figures"]
