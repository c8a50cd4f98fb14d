"""Running a notebook's code in a subprocess, with resource limits and optional confinement."""
