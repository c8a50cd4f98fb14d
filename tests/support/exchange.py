"""nbgrader's exchange and Python API, for a class under test."""

import secrets

from autograder.classroom.settings import read_config

RELEASED_FILES = {"toy.ipynb", "checks.py", "key.json"}


def append_config(sample_class, *lines):
    with (sample_class.root / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.writelines(f"{line}\n" for line in lines)


def load_api(sample_class):
    """Return the object that the formgrader's buttons call."""
    from nbgrader.apps import NbGraderAPI

    return NbGraderAPI(config=read_config(sample_class.root / "nbgrader_config.py"))


def assert_success(outcome):
    """Return the log of an API call, which must have succeeded."""
    assert outcome["success"], outcome
    return outcome.get("log", "")


def assert_failure(outcome):
    """Return the log of an API call, which must have failed."""
    assert not outcome["success"], outcome
    return outcome["log"]


class SampleExchange:
    """An exchange at `root`, which is added to the config of `sample_class`."""

    def __init__(self, sample_class, root):
        self.root, self.course_directory = root, root / "class"
        self.outbound = self.course_directory / "outbound" / "toy"
        (self.course_directory / "inbound").mkdir(parents=True)
        root.chmod(0o777)
        append_config(
            sample_class,
            f"c.Exchange.root = {str(root)!r}",
            "c.ExchangeCollect.check_owner = False",
        )

    def submit(self, student, content, timestamp, name="toy.ipynb"):
        """Write what `nbgrader submit` writes, and return the path of its feedback page."""
        from nbgrader.utils import notebook_hash

        secret = secrets.token_hex(64)
        directory = self.course_directory / "inbound" / f"{student}+toy+{timestamp}+{secret[:12]}"
        directory.mkdir()
        files = {name: content, "timestamp.txt": timestamp, "submission_secret.txt": secret}
        for file_name, text in files.items():
            (directory / file_name).write_text(text)
        checksum = notebook_hash(secret=secret, notebook_id=name.removesuffix(".ipynb"))
        return self.course_directory / "feedback" / f"{checksum}.html"

    def read_release(self):
        files = (path for path in self.outbound.rglob("*") if path.is_file())
        return {str(path.relative_to(self.outbound)): path.read_bytes() for path in files}
