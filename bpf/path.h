/* The paths of files and cgroups, for a source record. They may be gone when it is read. */
#pragma once

#include "bpf/maps.h"
#include "vmlinux/vmlinux.h"

#define PATH_STEP_LIMIT 256

static __always_inline struct mount *mount_of(struct vfsmount *vfsmount)
{
	return (void *)vfsmount - bpf_core_field_offset(struct mount, mnt);
}

static __always_inline bool path_append(struct scratch *scratch, const void *name)
{
	__u64 length = scratch->path.length;

	if (length >= MAX_PATH_BYTES)
		return false;

	long size = bpf_probe_read_kernel_str(&scratch->source.names[length], MAX_NAME_BYTES, name);

	if (size <= 0)
		return false;
	scratch->path.length = length + size;
	return true;
}

VERIFIED_ONCE int file_path_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	struct path_cursor *path = &scratch->path;
	struct dentry *dentry = path->dentry;
	struct vfsmount *vfsmount = path->mount;

	if (dentry == path->root_dentry && vfsmount == path->root_mount)
		return 1;
	if (dentry == BPF_CORE_READ(vfsmount, mnt_root)) {
		struct mount *mount = mount_of(vfsmount);
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

		path->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		path->mount = (void *)parent + bpf_core_field_offset(struct mount, mnt);
		return parent == mount;
	}
	path->dentry = BPF_CORE_READ(dentry, d_parent);
	return !path_append(scratch, BPF_CORE_READ(dentry, d_name.name)) || path->dentry == dentry;
}
DEFINE_LOOP(file_path_step)

/*
 * Since Linux 6.7 a VMA on overlayfs holds the layer's file, with the path that was opened beside.
 */
static __always_inline void prefer_overlay_path(struct path_cursor *path, struct file *file)
{
	struct backing_file *backing = (void *)file;
	struct mount *mount = mount_of(path->mount);

	if (!bpf_core_field_exists(struct backing_file, user_path) ||
	    BPF_CORE_READ(mount, mnt_ns) != MNT_NS_INTERNAL)
		return;

	struct dentry *dentry = BPF_CORE_READ(backing, user_path.dentry);

	if (BPF_CORE_READ(dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC) {
		path->dentry = dentry;
		path->mount = BPF_CORE_READ(backing, user_path.mnt);
	}
}

/* From the task's root directory. */
static __always_inline void write_file_path(struct scratch *scratch, struct file *file)
{
	struct task_struct *task = scratch->task;
	struct path_cursor *path = &scratch->path;

	path->dentry = BPF_CORE_READ(file, f_path.dentry);
	path->mount = BPF_CORE_READ(file, f_path.mnt);
	path->root_dentry = BPF_CORE_READ(task, fs, root.dentry);
	path->root_mount = BPF_CORE_READ(task, fs, root.mnt);
	prefer_overlay_path(path, file);
	file_path_step_loop(scratch, PATH_STEP_LIMIT);
}

static __always_inline struct kernfs_node *kernfs_parent(struct kernfs_node *node)
{
	if (bpf_core_field_exists(struct kernfs_node, __parent))
		return BPF_CORE_READ(node, __parent);
	return BPF_CORE_READ((struct kernfs_node___6_1 *)node, parent);
}

VERIFIED_ONCE int cgroup_path_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	struct kernfs_node *node = scratch->path.cgroup_node;

	scratch->path.cgroup_node = kernfs_parent(node);
	return !scratch->path.cgroup_node || !path_append(scratch, BPF_CORE_READ(node, name));
}
DEFINE_LOOP(cgroup_path_step)

/* From the true root of the hierarchy, whatever the cgroup namespace. */
static __always_inline void write_cgroup_path(struct scratch *scratch, struct kernfs_node *node)
{
	scratch->path.cgroup_node = node;
	cgroup_path_step_loop(scratch, PATH_STEP_LIMIT);
}
