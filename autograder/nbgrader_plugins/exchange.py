"""`nbgrader release_assignment`, `collect` and `release_feedback`, and their buttons."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader.exchange import ExchangeError, default
from nbgrader.utils import notebook_hash

from autograder.assignments.prepare import open_assignment, open_release
from autograder.atomic_write import write_atomically
from autograder.classroom.directory import Classroom
from autograder.classroom.submission import Submission
from autograder.errors import UserError
from autograder.nbgrader_plugins.context import open_classroom, select_submissions
from autograder.nbgrader_plugins.feedback import refresh_feedback


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    """Publishes the release of the current master, with no file added or edited by hand."""

    def start(self) -> None:
        """Bring the release up to date, and copy it to the exchange."""
        with (
            open_classroom(self, ExchangeError) as classroom,
            open_release(classroom, self.coursedir.assignment_id),
        ):
            super().start()


class CollectSubmissions(default.ExchangeCollect):
    """Compares submission times in any time zone, and archives the work that it replaces."""

    src_records: list[dict[str, Any]]
    _classroom: Classroom
    _errors: list[str]

    def start(self) -> None:
        """Collect every submission that can be collected, then fail if any could not."""
        with open_classroom(self, ExchangeError) as classroom, classroom.lock():
            self._classroom, self._errors = classroom, []
            classroom.require_assignment(self.coursedir.assignment_id)
            super().start()
            if self._errors:
                raise UserError("\n".join(self._errors))

    def copy_files(self) -> None:
        """Have nbgrader copy the submissions that are new, or that replace an archived one."""
        self.src_records = list(filter(self._clear_destination, self.src_records))
        if self.src_records:
            super().copy_files()
        else:
            self.log.info("There is no new submission of %s.", self.coursedir.assignment_id)

    def _path_to_record(self, path: str) -> dict[str, Any]:
        """nbgrader splits the name at the sign of a zone such as +03, and misreads most zones."""
        directory = Path(path)
        try:
            timestamp = Submission(directory, self._classroom.timestamp_parser).read_timestamp()
        except UserError as error:
            self.log.warning("%s: %s", directory, error)  # grading refuses it
            timestamp = None
        return {
            "username": directory.name.partition(f"+{self.coursedir.assignment_id}+")[0],
            "filename": directory.name,
            "timestamp": timestamp or _get_modification_time(directory),
        }

    def _clear_destination(self, record: dict[str, Any]) -> bool:
        """Return whether to collect `record`, after archiving the submission that it replaces."""
        student, name = record["username"], self.coursedir.assignment_id
        source = Path(self.inbound_path, record["filename"])
        submission = self._classroom.get_submission(student, name)
        is_new = not submission.directory.exists()
        if not (is_new or self._is_replacement(record, source, submission)):
            return False
        if any(path.is_symlink() for path in (source, *source.rglob("*"))):  # nbgrader follows it
            self._errors.append(f"{source} was not collected, since it contains a symbolic link.")
            return False
        if archive := self._classroom.archive_submission(student, name):
            self.log.info("%s resubmitted. The earlier files are in %s.", student, archive)
        return True

    def _is_replacement(self, record: dict[str, Any], source: Path, existing: Submission) -> bool:
        secret = existing.read_secret()
        if secret and secret == Submission(source).read_secret():
            return False
        try:
            existing_time = existing.read_timestamp()
        except UserError:
            existing_time = None
        if existing_time and self.before_duedate:
            return bool(record["timestamp"] != existing_time)
        # Work that came by email has no timestamp, and an older upload must not replace it.
        if record["timestamp"] <= (existing_time or _get_modification_time(existing.directory)):
            self.log.info("%s: the exchange has no later submission.", record["username"])
            return False
        if not self.update:
            self.log.warning("%s has resubmitted. Use --update to collect it.", record["username"])
        return bool(self.update)


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    """Releases the pages that `rnn-course return` would, rendered from the current grades."""

    def copy_files(self) -> None:
        """Release each current page that has a recipient, then fail if any result was stale."""
        with open_classroom(self, ExchangeError) as classroom:
            errors, released_count = [], 0
            for name, students in select_submissions(classroom, self.coursedir).items():
                with open_assignment(classroom, name) as assignment:
                    pages = refresh_feedback(assignment, students)
                    errors += pages.errors
                    for student, page in pages.files.items():
                        if self._release_page(classroom.get_submission(student, name), page):
                            released_count += 1
            self.log.info("Feedback pages released: %d.", released_count)
            if errors or not released_count:
                raise UserError("\n".join(errors) or "No submission came through the exchange.")

    def _release_page(self, submission: Submission, page: Path) -> bool:
        """Return whether the exchange can deliver `page`."""
        if not (secret := submission.read_secret()):
            student = submission.directory.parent.name
            self.log.warning("%s did not submit through the exchange. Send %s.", student, page)
            return False
        # The student's client looks a page up by the name of a submitted notebook.
        stems = {path.stem for path in submission.directory.glob("*.ipynb")}
        for stem in stems if stems and page.stem not in stems else [page.stem]:
            path = Path(self.dest_path, f"{notebook_hash(secret=secret, notebook_id=stem)}.html")
            write_atomically(path, page.read_bytes())
            path.chmod(0o644)
        return True


def _get_modification_time(directory: Path) -> datetime:
    """Return the time of the last change in `directory`, as naive UTC."""
    times = [path.lstat().st_mtime for path in (directory, *directory.rglob("*"))]
    return datetime.fromtimestamp(max(times), UTC).replace(tzinfo=None)
