"""The error that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy; the command prints it and exits with 2."""
