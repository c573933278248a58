/* Opening files whose paths other people chose. */
#pragma once

#include <stdint.h>

/*
 * Opens @path for reading as a process whose root directory is @root_fd would see it: neither ".."
 * nor a symbolic link leads out. With a @root_fd of -1 the path is an ordinary one of our own.
 * Returns a descriptor, or a negative errno: -EINVAL for what is not a regular file with content of
 * its own, such as a FIFO, a device or a file in /proc. Those are never opened.
 */
int root_path_open(int root_fd, const char *path);

/* The same for a folder, as a descriptor that can only serve as a @root_fd. */
int root_path_open_folder(int root_fd, const char *path);

/* Whatever is there, as an O_PATH descriptor. Returns -1 and sets errno, like open(). */
int root_path_locate(int root_fd, const char *path);

/*
 * A number that paths on one filesystem tend to share, found without asking any: a hash of @root
 * and the first two folders of @path.
 */
uint64_t root_path_filesystem_hint(uint64_t root, const char *path);
