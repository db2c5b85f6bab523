"""The errors that a user can act on."""


class RansliceError(Exception):
    """A failure with a one-line cause. The command line prints it without a traceback."""


class InputError(RansliceError, ValueError):
    """A scenario, option, file or action that cannot be used. The message names the culprit."""
