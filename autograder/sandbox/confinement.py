"""Confining a process on Linux: Landlock for files, and seccomp for all other system calls."""

import errno
import os
import sys
import sysconfig
import zoneinfo
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.installation import find_package_directories
from autograder.sandbox.limits import MAX_WRITTEN_BYTES

SYSTEM_PATHS = (
    *("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", "/usr/share/fonts"),
    *("/proc/cpuinfo", "/sys/devices/system/cpu", "/dev/urandom", *zoneinfo.TZPATH),
)
OWN_MEMORY_MAP = Path("/proc/self/maps")
MAX_OPEN_FILES = 256

# Every other call is denied: sockets, signals, new processes, chmod, links, ptrace, mounts.
# An allowlist stays safe for root, and when a kernel adds system calls.
ALLOWED_SYSCALLS = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 pipe pipe2 fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    ftruncate brk mmap munmap mremap mprotect futex rseq set_robust_list membarrier arch_prctl
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times getrusage
    poll ppoll select pselect6 sched_yield sched_getaffinity getcpu getrandom getrlimit
    getpid gettid getppid getuid geteuid getgid getegid uname sysinfo
"""
CLONE_THREAD = 0x10000
MAX_SAFE_MADVISE_ADVICE = 25  # higher values let root poison memory pages


def get_confinement_error() -> str | None:
    """Return why this system cannot confine a process, or None if it can."""
    if sys.platform != "linux":
        return "this system is not Linux"
    try:
        import pyseccomp
        from py_landlock import Landlock

        is_supported = Landlock().abi_version >= 1 and pyseccomp.get_api() >= 2
    except Exception as error:  # each library has its own exception types, also on import
        return str(error) or type(error).__name__
    return None if is_supported else "this kernel lacks Landlock or seccomp"


def list_readable_paths() -> list[Path]:
    """List the files and directories that a confined process may read."""
    # Not all of sys.path: in an editable install that includes the checkout, with source/.
    project_packages = map(str, find_package_directories().values())
    site_packages = [p for p in sys.path if Path(p).name in ("site-packages", "dist-packages")]
    libraries = [sysconfig.get_path("stdlib"), f"{sys.prefix}/lib", f"{sys.base_prefix}/lib"]
    paths = {
        Path(path).resolve()
        for path in (*project_packages, *site_packages, *libraries, *SYSTEM_PATHS)
    }
    return sorted(path for path in paths if path.exists())


def prepare_confinement() -> Callable[[], None]:
    """Build the rules once. The returned function confines its caller to its working directory."""
    import resource

    from py_landlock import AccessFs, Landlock

    ruleset = Landlock(strict=False)
    for path in list_readable_paths():
        directory_access = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
        ruleset.add_path_rule(path, access=AccessFs.READ_FILE | directory_access)
    ruleset.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    syscall_filter = _build_syscall_filter()

    def confine_process() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_WRITTEN_BYTES, MAX_WRITTEN_BYTES))
        resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_OPEN_FILES, MAX_OPEN_FILES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # scikit-learn finds the loaded BLAS here. Only the worker itself can resolve the path.
        if OWN_MEMORY_MAP.exists():
            ruleset.add_path_rule(OWN_MEMORY_MAP, access=AccessFs.READ_FILE)
        ruleset.allow_read_write(Path.cwd()).apply()
        syscall_filter.load()

    return confine_process


def _build_syscall_filter() -> Any:
    import fcntl
    import termios

    import pyseccomp as seccomp
    from pyseccomp import ALLOW, EQ, LE, MASKED_EQ, Arg

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in ALLOWED_SYSCALLS.split():
        rules.add_rule(ALLOW, name)
    # Before Linux 6.2, Landlock allows O_TRUNC on a file that is opened for reading.
    for name, flags_index in (("open", 1), ("openat", 2)):
        rules.add_rule(ALLOW, name, Arg(flags_index, MASKED_EQ, os.O_TRUNC, 0))
        for write_mode in (os.O_WRONLY, os.O_RDWR):
            rules.add_rule(ALLOW, name, Arg(flags_index, MASKED_EQ, os.O_ACCMODE, write_mode))
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # libc then falls back to clone
    rules.add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    rules.add_rule(ALLOW, "sched_setaffinity", Arg(0, EQ, 0))  # LLVM's OpenMP aborts without it
    rules.add_rule(ALLOW, "madvise", Arg(2, LE, MAX_SAFE_MADVISE_ADVICE))
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, command))
    for request in (termios.FIOCLEX, termios.FIONCLEX):
        rules.add_rule(ALLOW, "ioctl", Arg(1, EQ, request))
    return rules
