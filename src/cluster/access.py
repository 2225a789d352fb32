"""Lets executors that run as other users write in a job's folders, and lets the submitter use what they write.

Only those users gain access, by a POSIX access control list (ACL). Where the file system has none, a group that all
of them belong to gains it. Symbolic links are not followed.
"""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress

# An ACL as Linux stores it: a version, then the kind, the permissions and the user or group of each entry.
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
VERSION, ENTRY = struct.pack("<I", 2), "<HHI"
OWNER, USER, OWNING_GROUP, GROUP, MASK, OTHERS = 1, 2, 4, 8, 16, 32
NO_ID = 0xFFFFFFFF


def share(folders: list[str], users: set[int], groups: set[int]) -> int:
    """Gives `users`, who all belong to `groups`, the owner's access. Returns the umask that their tasks need."""
    umask = os.umask(0o077)
    os.umask(umask)
    if users <= {os.geteuid()}:
        return umask
    common = groups & {os.getegid(), *os.getgroups()}
    for path, status in own_entries(folders):
        try:
            allow_users(path, status.st_mode, users | {os.geteuid()})
        except FileNotFoundError:
            continue
        except (OSError, AttributeError):
            # The file system may grant access in its own way, so it is left to the executors to find that they lack it.
            if common:
                umask &= ~0o070
                with suppress(OSError):
                    allow_group(path, status.st_mode, status.st_gid if status.st_gid in common else max(common))
    return umask


def own_entries(folders: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """The files and folders whose permissions this process may change. Those of executors have inherited theirs."""
    for top in folders:
        for folder, _, files in os.walk(os.path.realpath(top)):
            for path in [folder, *(os.path.join(folder, name) for name in files)]:
                with suppress(FileNotFoundError):
                    status = os.lstat(path)
                    if not stat.S_ISLNK(status.st_mode) and os.geteuid() in (0, status.st_uid):
                        yield path, status


def allow_users(path: str, mode: int, users: set[int]) -> None:
    """Adds the users to the path's ACL, and to the one that a folder passes on to its new entries."""
    owner = mode >> 6 & 7
    for name in (ACCESS, DEFAULT) if stat.S_ISDIR(mode) else (ACCESS,):
        entries = {(OWNER, NO_ID): owner, (OWNING_GROUP, NO_ID): mode >> 3 & 7, (OTHERS, NO_ID): mode & 7}
        with suppress(OSError):
            stored = struct.iter_unpack(ENTRY, os.getxattr(path, name)[len(VERSION) :])
            entries = {(kind, who): allowed for kind, allowed, who in stored}
        # The mask limits these entries, and they must gain nothing when it is widened.
        mask = entries.get((MASK, NO_ID), 7)
        for kind, who in entries:
            entries[kind, who] &= mask if kind in (USER, OWNING_GROUP, GROUP) else 7
        entries.update({(USER, user): owner for user in users})
        entries[MASK, NO_ID] = owner | mask & mode >> 3
        packed = (struct.pack(ENTRY, kind, allowed, who) for (kind, who), allowed in sorted(entries.items()))
        os.setxattr(path, name, VERSION + b"".join(packed))


def allow_group(path: str, mode: int, group: int) -> None:
    """Gives a group the owner's access. A folder passes the group on to its new entries."""
    os.chown(path, -1, group)
    os.chmod(path, stat.S_IMODE(mode) | (mode & 0o700) >> 3 | (stat.S_ISGID if stat.S_ISDIR(mode) else 0))
