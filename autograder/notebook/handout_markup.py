"""The set-up cell and embedded figures that a handout adds to a notebook, and their removal."""

import re

# Released handouts contain these two markers, so they must not change.
FIRST_LINE = "# Set-up. Run this first, and again after a restart. On Colab it asks for the zip.\n"
LAST_LINE = "del _set_up"
# It locates the handout's packages, so it can use only the standard library.
_SETUP_FUNCTION = """\
def _set_up(lesson):
    import importlib, pathlib, sys, zipfile

    if sys.version_info < (3, 12):
        raise RuntimeError("This lesson needs Python 3.12 or later.")
    cwd = pathlib.Path.cwd()

    def find_directories():
        candidates = [cwd / lesson, cwd, *cwd.glob(f"*/{lesson}")]
        candidates += [parent for parent in cwd.parents if parent.name == lesson]
        return [directory for directory in candidates if (directory / "key.json").is_file()]

    def find_zips():
        return [path for path in cwd.glob(f"{lesson}*.zip") if zipfile.is_zipfile(path)]

    if not (find_directories() or find_zips()) and "google.colab" in sys.modules:
        print(f"Choose {lesson}.zip, as you downloaded it.")
        importlib.import_module("google.colab.files").upload()
    if not find_directories() and find_zips():
        with zipfile.ZipFile(max(find_zips(), key=lambda path: path.stat().st_mtime)) as archive:
            archive.extractall(cwd, [n for n in archive.namelist() if not n.endswith(".ipynb")])
    if not find_directories():
        raise FileNotFoundError(f"Put {lesson}.zip in {cwd}, then run this cell again.")
    sys.path.insert(0, str(find_directories()[0]))
    importlib.invalidate_caches()
    print(f"{lesson} is ready.")
"""

FIGURE_LINK = re.compile(r"\((figures/[^()\s]+)\)")
_EMBEDDED_FIGURE = re.compile(r'\(data:image/\w+;base64,[A-Za-z0-9+/=]+ "(figures/[^()\s]+)"\)')


def format_setup_cell(lesson: str) -> str:
    """Return the source of the cell that puts the handout of `lesson` on `sys.path`."""
    return f"{FIRST_LINE}{_SETUP_FUNCTION}\n\n_set_up({lesson!r})\n{LAST_LINE}"


def format_embedded_figure(path: str, mime_type: str, base64_data: str) -> str:
    """Return a Markdown link target. The title `path` distinguishes it from a student's image."""
    return f'(data:{mime_type};base64,{base64_data} "{path}")'


def strip_handout_markup(source: str) -> str:
    """Restore a cell's released source. Lines that a student added around the set-up are kept."""
    before, _, remainder = source.partition(FIRST_LINE)
    _, last_line, after = remainder.partition(LAST_LINE)
    return _EMBEDDED_FIGURE.sub(r"(\1)", before + after if last_line else source)
