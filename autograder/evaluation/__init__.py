"""From an answer and its key to a verdict: invocation, comparison, scoring and diagnostics."""
