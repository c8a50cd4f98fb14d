"""The class directory: its paths, settings, submissions and stored results."""
