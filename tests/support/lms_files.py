"""Generated sample classes, and the downloads and grade files that each LMS writes for them."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

FIRST_NAMES = ["Ada", "Bo", "Alex", "José", "Zoë", "Mary Ann", "示例", "Al"]
LAST_NAMES = ["Sample", "Example", "Müller", "O'Sample", "Sample-Two"]
LOGINS = ["ada", "bo", "a_sample", "b_sample", "sample", "a.b", "a-b", "20231001", "0042", "u7"]
GROUP_NAMES = ["Team Red", "Team Blue", "1", "group_1", "group_12", "Transformers", "C++", "Ω 2"]
FILE_NAMES = ["toy", "toy (1)", "hw_1_2_final", "4_toy", "2027_10_15", "20239999_toy", "a - b"]
TITLES = ["HW_4", "Homework 4", "RNN_2027_1"]
POINTS = 10


@dataclass
class SampleStudent:
    first_name: str
    last_name: str
    login: str
    number: int
    group: str | None = None

    @property
    def name(self):
        return f"{self.first_name} {self.last_name}"

    @property
    def email(self):
        return f"student{self.number}@example.org"


@dataclass
class Upload:
    """The file that `student` uploaded, for their group if they have one."""

    student: SampleStudent
    group_number: int | None
    serial: int
    file_name: str

    @property
    def time(self):
        return datetime(2027, 1, 30, 9, 5) + timedelta(minutes=173 * self.serial)

    @property
    def owner(self):
        return self.student.group or self.student.number


@dataclass
class SampleTerm:
    students: list[SampleStudent]
    uploads: list[Upload] = field(default_factory=list)
    title: str = TITLES[0]
    is_flat: bool = False

    @property
    def latest_uploads(self):
        return list({upload.owner: upload for upload in self.uploads}.values())

    def get_expected_upload(self, student):
        owner = student.group or student.number
        return next((upload for upload in self.latest_uploads if upload.owner == owner), None)


def generate_term(random):
    """Namesakes, numeric names, and groups whose numbers are also students' are all likely."""
    count = random.randint(1, 7)
    logins, numbers = random.sample(LOGINS, count), random.sample(range(1, 15), count)
    groups = random.sample(GROUP_NAMES, 3) if random.random() < 0.5 else []
    students = [
        SampleStudent(
            *map(random.choice, (FIRST_NAMES, LAST_NAMES)),
            login,
            number,
            random.choice([*groups, None]),
        )
        for login, number in zip(logins, numbers, strict=True)
    ]
    term = SampleTerm(students, title=random.choice(TITLES), is_flat=random.random() < 0.5)
    for serial in range(random.randint(1, 2 * count)):
        student = random.choice(students)
        group_number = groups.index(student.group) + 1 if student.group else None
        term.uploads.append(Upload(student, group_number, serial, random.choice(FILE_NAMES)))
    return term


def format_rows(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def format_groups_file(term):
    return format_rows([("Group", "Email"), *((s.group, s.email) for s in term.students)])


class SamplePlatform:
    """Writes one platform's files. The last grade column is the one to fill."""

    has_all_attempts = False
    needs_groups_file = True
    grade_title = "Toy"

    def make_download(self, term, make_content):
        uploads = term.uploads if self.has_all_attempts else term.latest_uploads
        return {self.format_path(term, upload): make_content(upload) for upload in uploads}

    def read_scores(self, text):
        """Return the grade column's cell for each student, by email address."""
        rows = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
        return {row["Email"]: row[self.grade_title] for row in rows if row["Email"]}


class SampleCanvas(SamplePlatform):
    name, grade_title = "Canvas", "Toy (8)"

    def format_path(self, term, upload):
        student = upload.student
        label = re.sub(r"\W", "", student.group or student.last_name + student.first_name).lower()
        return f"{label}_{student.number}_{501 + upload.serial}_{upload.file_name}.ipynb"

    def format_grade_file(self, term):
        header = ("Student", "ID", "SIS Login ID", "Email", "Section", self.grade_title)
        rows = [
            (f"{s.last_name}, {s.first_name}", s.number, s.login, s.email, "A", "")
            for s in term.students
        ]
        return format_rows([header, ("Points Possible", "", "", "", "", POINTS), *rows])

    def is_recipient(self, term, path, student):
        return next(filter(str.isdigit, path.split("_"))) == str(student.number)


class SampleMoodle(SamplePlatform):
    name, grade_title, needs_groups_file = "Moodle", "Grade", False

    def format_path(self, term, upload):
        student = upload.student
        label = (student.group or student.name).replace("_", " ")
        directory = f"{label}_{upload.group_number or student.number}_assignsubmission_file"
        return f"{directory}{'_' if term.is_flat else '/'}{upload.file_name}.ipynb"

    def format_grade_file(self, term):
        header = ("Identifier", "Full name", "Email", "Group", "Grade", "Maximum Grade")
        rows = [
            (f"Participant {s.number}", s.name, s.email, s.group, "", POINTS) for s in term.students
        ]
        return format_rows([header, *rows])

    def is_recipient(self, term, path, student):
        return path.split("_")[1] == str(student.number)


class SampleBlackboard(SamplePlatform):
    name, grade_title, has_all_attempts = "Blackboard", "Toy [Total Pts: 10 Score] |8", True

    def format_stem(self, term, upload):
        user = upload.student.group or upload.student.login
        return f"{term.title}_{user}_attempt_{upload.time:%Y-%m-%d-%H-%M-%S}"

    def format_path(self, term, upload):
        return f"{self.format_stem(term, upload)}_{upload.file_name}.ipynb"

    def make_download(self, term, make_content):
        receipts = {}
        for upload in term.uploads:
            student = upload.student
            name = student.group or f"{student.name} ({student.login})"
            receipts[f"{self.format_stem(term, upload)}.txt"] = f"Name: {name}\n"
        return super().make_download(term, make_content) | receipts

    def format_grade_file(self, term):
        header = ("Last Name", "First Name", "Username", "Email", self.grade_title)
        rows = [(s.last_name, s.first_name, s.login, s.email, "") for s in term.students]
        return format_rows([header, *rows])

    def is_recipient(self, term, path, student):
        return path.split("/")[0] == student.login


class SampleBrightspace(SamplePlatform):
    name, has_all_attempts = "Brightspace", True
    grade_title = "Toy Points Grade <Numeric MaxPoints:10 Weight:5>"

    def format_path(self, term, upload):
        student, time = upload.student, upload.time
        date = f"{time:%b} {time.day}, {time.year} {int(f'{time:%I%M}')} {time:%p}"
        label = student.group or student.name
        directory = f"{upload.group_number or student.number}-500001 - {label} - {date}"
        return f"{directory}{' - ' if term.is_flat else '/'}{upload.file_name}.ipynb"

    def make_download(self, term, make_content):
        return super().make_download(term, make_content) | {"index.html": "<html>"}

    def format_grade_file(self, term):
        header = ("Username", "Last Name", "First Name", "Email", self.grade_title)
        rows = [(f"#{s.login}", s.last_name, s.first_name, s.email, "", "#") for s in term.students]
        return format_rows([(*header, "End-of-Line Indicator"), *rows])

    def is_recipient(self, term, path, student):
        upload = term.get_expected_upload(student)
        return path.startswith(self.format_path(term, upload).split("M - ")[0].split("/")[0])


class SamplePlain(SamplePlatform):
    name, grade_title = "plain", "total"

    def format_path(self, term, upload):
        student = upload.student
        section = f"{'east' if (upload.group_number or student.number) % 2 else 'west'}/"
        label = student.group or student.login
        if term.is_flat:
            return f"{label}_{upload.time:%Y_%m_%d}.ipynb"
        return f"{section * (term.title == TITLES[0])}{label}/{upload.file_name}.ipynb"

    def format_grade_file(self, term):
        rows = [(s.login, s.name, "advisor@example.org", s.email) for s in term.students]
        return format_rows([("id", "name", "advisor", "email"), *rows])

    def read_scores(self, text):
        return super().read_scores(text.replace(",email,", ",Email,", 1))

    def is_recipient(self, term, path, student):
        return path.split("/")[0] == student.login


SAMPLE_PLATFORMS = [
    SampleCanvas(),
    SampleMoodle(),
    SampleBlackboard(),
    SampleBrightspace(),
    SamplePlain(),
]
