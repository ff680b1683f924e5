"""The errors that callers see. Each message says what was expected, what came and what to do."""


class EdgeTaskError(Exception):
    """Base of every error that edgetask raises on purpose."""


class ModelError(EdgeTaskError, ValueError):
    """The model, or a file that belongs to it, cannot be used for this."""


class InputError(EdgeTaskError, ValueError):
    """An input or an option is not valid."""


class DeviceError(EdgeTaskError, RuntimeError):
    """The runtime or the accelerator is missing or does not work."""
