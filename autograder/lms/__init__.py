"""Exchanging files with an LMS: downloads, rosters, marking sheets, grades and feedback."""
