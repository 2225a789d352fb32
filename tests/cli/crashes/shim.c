/* Loaded with LD_PRELOAD, this numbers every call that changes a file under FAULT_ROOT, and lists it in FAULT_LOG.
 *
 * At the call numbered FAULT_AT, FAULT=kill ends the process as kill -9 does, and FAULT=error fails the call once.
 * In both cases a write first stores half of its bytes. With FAULT=short, every write stores only half.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_long calls;
/* The descriptor whose write was cut short by a full disk. The next write to it reports that. */
static __thread int full = -1;

static int is_fault(const char *name) { return strcmp(getenv("FAULT"), name) == 0; }

static int is_watched(const char *path) { return strncmp(path, getenv("FAULT_ROOT"), strlen(getenv("FAULT_ROOT"))) == 0; }

/* The whole path of `name` in the folder `fd`, or of `fd` itself if there is no name. */
static char *locate(char *path, int fd, const char *name) {
    char link[64] = "/proc/self/cwd";
    if (name && name[0] == '/') return strcpy(path, name);
    if (fd != AT_FDCWD) sprintf(link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX);
    path[length < 0 ? 0 : length] = 0;
    return name ? strcat(strcat(path, "/"), name) : path;
}

/* Lists a call, and tells whether it is the one that goes wrong. */
static int is_chosen(const char *call, const char *path, const char *target) {
    char line[5 * PATH_MAX];
    if (!is_watched(path)) return 0;
    int log = open(getenv("FAULT_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    REAL(write)(log, line, sprintf(line, "%s\t%s\t%s\n", call, path, target));
    close(log);
    return ++calls == atol(getenv("FAULT_AT"));
}

static int fail(int error) {
    if (is_fault("kill")) raise(SIGKILL);
    errno = error;
    return -1;
}

/* Defines a call that writes `count` bytes to `fd`. */
#define WRITE(name, parameters, arguments)                                        \
    ssize_t name parameters {                                                     \
        char path[2 * PATH_MAX];                                                  \
        if (fd == full) return full = -1, fail(ENOSPC);                           \
        if (is_chosen("write", locate(path, fd, NULL), "")) {                     \
            if (count < 2) return fail(ENOSPC);                                   \
            count /= 2;                                                           \
            ssize_t written = REAL(name) arguments;                               \
            if (is_fault("kill")) raise(SIGKILL);                                 \
            return full = fd, written;                                            \
        }                                                                         \
        if (is_fault("short") && is_watched(path)) count = (count + 1) / 2;       \
        return REAL(name) arguments;                                              \
    }

/* Defines any other call on the file `file` in the folder `fd`. */
#define CHANGE(name, call, fd, file, target, error, parameters, arguments)        \
    int name parameters {                                                         \
        char path[2 * PATH_MAX], other[2 * PATH_MAX];                             \
        (void)other;                                                              \
        return is_chosen(call, locate(path, fd, file), target) ? fail(error) : REAL(name) arguments; \
    }

WRITE(write, (int fd, const void *bytes, size_t count), (fd, bytes, count))
WRITE(pwrite64, (int fd, const void *bytes, size_t count, off64_t at), (fd, bytes, count, at))
WRITE(copy_file_range, (int in, off64_t *from, int fd, off64_t *to, size_t count, unsigned flags), (in, from, fd, to, count, flags))
CHANGE(fsync, "sync", fd, NULL, "", EIO, (int fd), (fd))
CHANGE(fdatasync, "sync", fd, NULL, "", EIO, (int fd), (fd))
CHANGE(ftruncate64, "truncate", fd, NULL, "", EIO, (int fd, off64_t length), (fd, length))
CHANGE(rename, "rename", AT_FDCWD, from, locate(other, AT_FDCWD, to), ENOSPC, (const char *from, const char *to), (from, to))
CHANGE(unlink, "remove", AT_FDCWD, file, "", EIO, (const char *file), (file))
