"""From masters to released notebooks and validated keys, and the audit of the checks."""
