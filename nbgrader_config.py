"""For editing the masters in this checkout. A class gets a config of its own from `init`."""

from autograder.authoring.release import configure_release

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "rnn-course"
configure_release(c)
