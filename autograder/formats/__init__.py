"""Versioned JSON documents, and the migrations from every released format version."""
