"""The error that the mathematics raises for a cause the user can mend."""


class DataError(ValueError):
    """The data or the settings cannot give a model. The message names the cause."""
