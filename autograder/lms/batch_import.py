"""Importing all of a download's submissions, with the receipts of groups and their members."""

from collections import defaultdict
from dataclasses import dataclass, replace

from autograder.assignments.prepare import Assignment
from autograder.classroom.receipts import Receipt, save_receipts
from autograder.errors import UserError
from autograder.lms.ownership import Ownership
from autograder.lms.platforms.base import Platform
from autograder.lms.student_registry import StudentRegistry
from autograder.lms.submission_import import (
    ImportOutcome,
    ImportPlan,
    compare_uploads,
    get_latest_upload,
    plan_import,
    replace_submission,
)


@dataclass
class BatchImporter:
    """Imports the notebooks of `ownership`, and updates `receipts`."""

    assignment: Assignment
    ownership: Ownership
    receipts: dict[str, Receipt]
    registry: StudentRegistry
    platform: Platform

    def import_all(self, accept_older: bool) -> dict[ImportOutcome, list[str]]:
        """Return the students and groups with each outcome."""
        outcomes = defaultdict(list)
        superseded = self._find_superseded_students()
        self._update_memberships()
        plans: dict[str, ImportPlan] = {}
        for owner, notebooks in sorted(self.ownership.notebooks.items()):
            # A group's first upload continues those that were collected for a member.
            candidates = (self.receipts[s] for s in superseded if superseded[s] == owner)
            inherited = max(candidates, key=lambda receipt: receipt.upload_id, default=Receipt())
            previous = self.receipts.get(owner) or replace(inherited, group=None)
            try:
                plan = plan_import(self.assignment, owner, notebooks, previous, accept_older)
            except UserError as error:
                for notebook in notebooks:
                    notebook.file.rejection = str(error)
                continue
            outcomes[plan.outcome].append(owner)
            self.receipts[owner] = plan.receipt
            if plan.outcome is not ImportOutcome.OLDER:
                plans[owner] = plan
        archived = [
            student
            for student, group in superseded.items()
            if group in plans and not self._has_newer_work(student, plans[group])
        ]
        submitted = self.assignment.classroom.list_students(self.assignment.name)
        individuals = (set(submitted) - set(archived)) | plans.keys()
        for student, group in self.ownership.groups.items():
            if group in plans and student not in individuals:
                self._update_member_receipt(student, group)
        # Saved first, so that after a kill an older download is still recognized as older.
        save_receipts(self.assignment.classroom.paths, self.assignment.name, self.receipts)
        for student in archived:
            self.assignment.classroom.archive_submission(student, self.assignment.name)
        for owner, plan in plans.items():
            if plan.files:
                replace_submission(self.assignment, owner, plan.files)
        return outcomes

    def _find_superseded_students(self) -> dict[str, str]:
        """Return who has a group's work under their own id, each with that group."""
        notebooks, superseded = self.ownership.notebooks, {}
        labels = {
            f"{notebook.group_label}_": owner
            for owner in notebooks
            for notebook in notebooks[owner]
            if notebook.group_label
        }
        for student in self.assignment.classroom.list_students(self.assignment.name):
            if student in notebooks or not (receipt := self.receipts.get(student)):
                continue
            owners = (
                labels[label] for label in labels if receipt.feedback_prefix.startswith(label)
            )
            is_uploader = student in self.ownership.shared
            if group := self.ownership.groups[student] if is_uploader else next(owners, None):
                superseded[student] = group
        return superseded

    def _has_newer_work(self, student: str, group_plan: ImportPlan) -> bool:
        """Whether the student's own submission is later than what they uploaded for the group."""
        if not (uploads := self.ownership.shared.get(student)):
            return False
        order = compare_uploads(get_latest_upload(uploads), self.receipts[student])
        return order < 0 if order else group_plan.outcome is ImportOutcome.UNCHANGED

    def _update_memberships(self) -> None:
        submitted = self.assignment.classroom.list_students(self.assignment.name)
        for student in self.receipts.keys() | self.ownership.groups:
            receipt, group = self.receipts.get(student), self.ownership.groups.get(student)
            if receipt and (receipt.group == group or student in submitted):
                self.receipts[student] = replace(receipt, group=group)
            else:  # the name for feedback may have been the previous group's
                self.receipts[student] = Receipt(group=group)

    def _update_member_receipt(self, student: str, group: str) -> None:
        own_uploads = self.ownership.shared.get(student)
        upload = get_latest_upload(own_uploads or self.ownership.notebooks[group])
        # With the group's history, an older draft does not become the member's own submission.
        receipt = replace(
            self.receipts[student], replaced_digests=self.receipts[group].replaced_digests
        )
        if upload.platform:
            member = self.registry.students[student]
            prefix = self.platform.make_feedback_prefix(upload, member, self.assignment.name)
            prefix = upload.feedback_prefix if own_uploads else prefix
            receipt.platform = None if prefix is None else upload.platform
            receipt.feedback_prefix, receipt.upload_id = prefix or "", upload.upload_id
        else:
            receipt.file_date = upload.upload_id
        self.receipts[student] = receipt
