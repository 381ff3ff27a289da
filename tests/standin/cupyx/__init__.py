"""The stand-in's companion to `cupy`."""
