"""The error that a user can put right."""


class UsageError(ValueError):
    """A sweep, an option, a plug-in or a results folder is wrong. The message says how."""
