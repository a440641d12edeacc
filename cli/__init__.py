"""The `darkwake` command: it parses, calls the library and prints."""
