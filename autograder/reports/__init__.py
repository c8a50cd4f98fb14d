"""Feedback pages and the class report, from the templates here, and the formgrader's notebook."""
