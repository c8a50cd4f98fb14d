"""Deciding which student or group each file of a download belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field

from autograder.lms.attribution import Attribution
from autograder.lms.download_context import DownloadContext
from autograder.lms.groups import GroupsFile, MembersByGroup
from autograder.lms.identity import IdentityRecord, get_kind, get_value
from autograder.lms.platforms.base import AttributedFile
from autograder.lms.roster import RosterEntry
from autograder.lms.student_registry import StudentRegistry
from autograder.lms.submission_import import select_latest_uploads

FilesByOwner = dict[str, list[AttributedFile]]


@dataclass
class GroupSources:
    """Where the members may come from, in order of precedence."""

    file: GroupsFile | None
    roster: list[RosterEntry]
    stored: MembersByGroup

    @property
    def group_names(self) -> set[str]:
        """The names that a path can refer to."""
        if self.file:
            return self.file.group_names
        return {entry.group for entry in self.roster if entry.group} or set(self.stored)

    @property
    def student_logins(self) -> set[str]:
        """The logins that certainly are students', case-folded."""
        records = [entry.identity for entry in self.roster]
        records += [row.identity for row in self.file.rows] if self.file else []
        identifiers = (identifier for record in records for identifier in record.identifiers)
        return {get_value(i).casefold() for i in identifiers if get_kind(i) == "login"}


@dataclass
class Ownership:
    """The `notebooks` of each student and group, by the id that they are collected under."""

    notebooks: FilesByOwner = field(default_factory=lambda: defaultdict(list))
    groups: dict[str, str] = field(default_factory=dict)  # the group's id, by member
    shared: FilesByOwner = field(default_factory=dict)  # by the member who uploaded for the group
    expected: set[str] = field(default_factory=set)  # the students who should have submitted


def identify_owners(
    attribution: Attribution, context: DownloadContext, sources: GroupSources
) -> Ownership:
    """Add the students and groups to `context.registry`, and give each notebook to one of them."""
    registry = context.registry
    files = _reject_ambiguous_labels(attribution.files, sources.student_logins)
    _convert_former_students(files, context)
    records = _merge_records(files)
    # Revealed uploads are identified first, or the roster would give their students a second id.
    registry.identify([record for record in records.values() if record.is_revealed])
    listed = registry.identify([entry.identity for entry in sources.roster])
    uploaders = dict(zip(records, registry.identify(list(records.values())), strict=True))

    if sources.file:
        members = sources.file.identify_members(registry, attribution.platform, bool(listed))
    elif any(entry.group for entry in sources.roster) and any(f.group_label for f in files):
        members = defaultdict(list)
        for entry, student in zip(sources.roster, listed, strict=True):
            members[entry.group or ""].append(student)
        members.pop("", None)
    else:
        members = sources.stored
    group_ids = {name: registry.identify_group(name) for name in members}
    ownership = Ownership(groups={s: group_ids[name] for name in members for s in members[name]})
    for file in files:
        if file.file.extracted_path:
            uploader = uploaders[_get_key(file.identity)] if file.identity else None
            _assign_notebook(file, uploader, context, group_ids, ownership)
    for name, group in group_ids.items():
        _share_uploads(group, members[name], ownership, registry)
    ownership.expected = _find_expected_students(registry, records, uploaders, set(listed))
    return ownership


def _convert_former_students(files: list[AttributedFile], context: DownloadContext) -> None:
    """A group that was collected as a student keeps that id, and so its manual scores."""
    registry, names = context.registry, {}
    for file in files:
        if not (label := file.group_label):
            continue
        name = context.find_groups(label)[0]
        if not file.identity:
            names[label] = name
        elif (owner := registry.owners.get(file.former_identifier or "")) and (
            registry.students[owner].is_anonymous
        ):
            registry.convert_to_group(owner, name)
    registry.convert_named_students(names)


def _get_key(record: IdentityRecord) -> str:
    return record.alias or record.identifiers[0]


def _merge_records(files: list[AttributedFile]) -> dict[str, IdentityRecord]:
    """Return one record per uploader, with the identifiers of all of their files."""
    identities = [file.identity for file in files if file.identity]
    records: dict[str, IdentityRecord] = {}
    for identity in sorted(identities, key=lambda record: not record.is_revealed):
        record = records.setdefault(_get_key(identity), identity)
        record.identifiers = list(dict.fromkeys(record.identifiers + identity.identifiers))
    return records


def _reject_ambiguous_labels(
    files: list[AttributedFile], student_logins: set[str]
) -> list[AttributedFile]:
    """Omit the files whose group label is also a student's login, or stands for several groups."""
    numbers = defaultdict(set)
    for file in files:
        numbers[file.group_label].add(file.group_number)
    certain = []
    for file in files:
        label = file.group_label
        if label and len(numbers[label]) > 1:
            file.file.rejection = f"several groups are called {label!r}"
        elif (
            label
            and not (file.identity or file.group_number)
            and label.casefold() in student_logins
        ):
            file.file.rejection = f"{label!r} is both a group and a student: rename the group"
        else:
            certain.append(file)
    return certain


def _assign_notebook(
    file: AttributedFile,
    uploader: str | None,
    context: DownloadContext,
    group_ids: dict[str, str],
    ownership: Ownership,
) -> None:
    if file.warning and uploader not in ownership.groups:
        context.registry.warnings.append(file.warning)
    if not file.group_label:
        assert uploader
        ownership.notebooks[uploader].append(file)
        return
    names = context.find_groups(file.group_label)
    groups = [group_ids[name] for name in names if name in group_ids]
    if uploader:
        groups = [group for group in groups if group == ownership.groups.get(uploader)]
    if len(groups) == 1:
        ownership.notebooks[groups[0]].append(file)
    elif uploader:
        file.file.rejection = (
            f"it is from {uploader}, who is not in {names[0]!r}: check --groups, and give --roster"
        )
    else:
        file.file.rejection = f"its name can mean {' or '.join(map(repr, sorted(names)))}"


def _share_uploads(
    group: str, members: list[str], ownership: Ownership, registry: StudentRegistry
) -> None:
    """What members uploaded under their own names is the group's, if it is all the same."""
    uploads = {s: ownership.notebooks[s] for s in members if s in ownership.notebooks}
    versions = {
        frozenset(notebook.file.digest for notebook in select_latest_uploads(notebooks))
        for notebooks in (*uploads.values(), ownership.notebooks.get(group))
        if notebooks
    }
    if len(versions) > 1:
        registry.warnings.append(
            f"{group} has different submissions, so {', '.join(uploads)} each keep their own. "
            "Its other members get no newer one."
        )
        return
    for student in uploads:
        ownership.shared[student] = ownership.notebooks.pop(student)
        ownership.notebooks.setdefault(group, ownership.shared[student])


def _find_expected_students(
    registry: StudentRegistry,
    records: dict[str, IdentityRecord],
    uploaders: dict[str, str],
    listed: set[str],
) -> set[str]:
    students = {s for s in uploaders.values() if not registry.students[s].is_group}
    anonymous = {s for s in students if registry.students[s].is_anonymous}
    if listed and (unlisted := sorted(students - listed - anonymous)):
        names = ", ".join(map(registry.format_student, unlisted))
        registry.warnings.append(f"Not on the roster: {names}.")
    if any(uploaders[key] in anonymous and not r.name_hint for key, r in records.items()):
        registry.warnings.append("This download is anonymous, so missing students are unknown.")
        return students
    # A student who is revealed after anonymous grading has submitted under the anonymous id.
    revealed = (record for record in records.values() if record.is_revealed)
    other_ids = {registry.owners.get(i) for record in revealed for i in record.identifiers}
    return ((listed or set(registry.list_students())) - other_ids) | students
