"""The supported LMS platforms. To add one, subclass `Platform` in a new module and list it here."""

from autograder.lms.platforms.base import Platform
from autograder.lms.platforms.blackboard import Blackboard
from autograder.lms.platforms.brightspace import Brightspace
from autograder.lms.platforms.canvas import Canvas
from autograder.lms.platforms.moodle import Moodle
from autograder.lms.platforms.plain import Plain

# By name. A roster belongs to the first platform that recognizes its header.
PLATFORMS: dict[str, Platform] = {
    platform.name: platform for platform in (Canvas(), Brightspace(), Blackboard(), Moodle())
}
PLAIN = Plain()  # for the downloads and rosters that none of them recognizes
