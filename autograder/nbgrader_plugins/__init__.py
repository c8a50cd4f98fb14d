"""The classes that nbgrader loads. `autograder.config` registers them.

nbgrader imports this package while it configures a command or its API, before either runs.
"""

from autograder.nbgrader_plugins.patches import install_patches

install_patches()
