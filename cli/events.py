"""`darkwake tracks events`."""


def events() -> None:
    """Find gaps, encounters, loitering, port visits and zone entries."""
    raise NotImplementedError
