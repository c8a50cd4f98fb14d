"""Parsing notebooks, and reconstructing a submission on the lesson's cells. No code is executed."""
