"""What `collect` records about each submission, for later downloads and for `return`."""

from dataclasses import dataclass, field

from autograder.classroom.paths import ClassPaths
from autograder.formats.documents import read_document, write_document
from autograder.formats.migrations import DocumentKind


@dataclass
class Receipt:
    """The upload that is in submitted/."""

    platform: str | None = None
    feedback_prefix: str = ""
    is_late: bool = False
    upload_id: int = 0
    replaced_digests: list[str] = field(default_factory=list)  # of the earlier versions
    file_date: int = 0  # the `upload_id` of the last file that did not come from an LMS
    group: str | None = None  # the id whose submission counts if the student has none


def load_receipts(paths: ClassPaths, assignment: str) -> dict[str, Receipt]:
    """Return the receipts of `assignment`, by student."""
    path = paths.get_receipts_file(assignment)
    stored = read_document(path, DocumentKind.RECEIPTS)["students"] if path.exists() else {}
    return {
        student: Receipt(
            platform=fields["platform"],
            feedback_prefix=fields["feedback_prefix"],
            is_late=fields["late"],
            upload_id=fields["upload_id"],
            replaced_digests=fields["replaced_digests"],
            file_date=fields.get("file_date", 0),
            group=fields.get("group"),
        )
        for student, fields in stored.items()
    }


def save_receipts(paths: ClassPaths, assignment: str, receipts: dict[str, Receipt]) -> None:
    """Replace the stored receipts of `assignment`."""
    students = {
        student: {
            "platform": receipt.platform,
            "feedback_prefix": receipt.feedback_prefix,
            "late": receipt.is_late,
            "upload_id": receipt.upload_id,
            "replaced_digests": receipt.replaced_digests,
            "file_date": receipt.file_date,
            "group": receipt.group,
        }
        for student, receipt in receipts.items()
    }
    path = paths.get_receipts_file(assignment)
    write_document(path, {"students": students})
