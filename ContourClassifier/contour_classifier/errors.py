"""The exception whose message is shown to users."""


class InputError(Exception):
    """Something the user supplied cannot be used. The message is one sentence, free of patient identity."""
