/* Gives files, processes and cgroups small ids, and tells user space of each once. */
#pragma once

#include "bpf/moved_code.h"
#include "bpf/path.h"
#include "bpf/process.h"
#include "bpf/scope.h"
#include "bpf/thread_facts.h"
#include "bpf/vma.h"

#define KEEPER_SEARCH_LIMIT 8
#define OVERLAY_HAS_UPPER_DATA (1 << 3)

static __always_inline __u64 root_key(struct task_struct *task)
{
	struct fs_struct *fs = BPF_CORE_READ(task, fs);

	return hash_mix(hash_mix(0, (__u64)BPF_CORE_READ(fs, root.mnt)),
			(__u64)BPF_CORE_READ(fs, root.dentry));
}

/* The task may be gone before user space looks at its root. Its ancestors tend to last longer. */
static __always_inline void describe_root(struct source_record *record, struct task_struct *task)
{
	struct mount *mount = mount_of(BPF_CORE_READ(task, fs, root.mnt));

	record->root = root_key(task);
	record->root_mount_id = BPF_CORE_READ(mount, mnt_id);
	for (int i = 0; i < KEEPER_SEARCH_LIMIT; i++) {
		struct task_struct *parent = BPF_CORE_READ(task, real_parent);

		if (root_key(parent) != record->root)
			break;
		task = parent;
	}
	record->keeper_pid = visible_pid(task);
}

static __always_inline bool has_room_for_source(void)
{
	return control.sources_announced - control.sources_retired < settings.source_capacity;
}

/* What finds a process's perf map and jitdump. */
VERIFIED_ONCE int describe_announcer(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct task_struct *task = scratch->task;
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	scratch->source.pid = visible_pid(task);
	scratch->source.innermost_pid = BPF_CORE_READ(innermost, nr);
	scratch->source.uid = BPF_CORE_READ(task, cred, fsuid.val);
	scratch->source.start_boottime = BPF_CORE_READ(leader, start_boottime);
	return 0;
}

/* Sends @scratch->source and returns its id, or 0. The record precedes any use of the id. */
VERIFIED_ONCE int source_announce(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct source_record *record = &scratch->source;
	__u64 length = scratch->path.length;

	if (length > sizeof(record->names))
		return 0;
	record->header.type = RECORD_SOURCE;
	record->tid = visible_tid(scratch->task);
	describe_root(record, scratch->task);
	record->id = __sync_fetch_and_add(&control.sources_announced, 1) % SOURCE_ID_MASK + 1;
	if (bpf_ringbuf_output(&ring, record, offsetof(struct source_record, names) + length,
			       BPF_RB_FORCE_WAKEUP)) {
		__sync_fetch_and_add(&control.sources_retired, 1);
		return 0;
	}

	/* Linux 6.1 takes a map's key and value from the stack, but not from an argument. */
	__u64 key = record->key;
	struct known_source known = { record->id, record->version };

	/* Where two CPUs race, one source has two ids until the unused one is retired. */
	bpf_map_update_elem(&sources, &key, &known, BPF_ANY);
	return known.id;
}

/*
 * Returns the id of a known source, of any version if @version is 0. Otherwise returns 0, having
 * begun a record for it.
 */
static __always_inline __u32 source_find(struct scratch *scratch, enum source_kind kind, __u64 hash,
					 __u32 version)
{
	__u64 key = hash_mix(hash, kind);
	const struct known_source *known = bpf_map_lookup_elem(&sources, &key);

	if (known && (!version || known->version == version))
		return known->id;
	scratch->source.key = key;
	scratch->source.version = version;
	scratch->source.kind = kind;
	scratch->path.length = 0;
	return 0;
}

static __always_inline void read_identity(struct file_identity *identity, struct inode *inode)
{
	struct inode___6_7 *inode_6_7 = (void *)inode;
	struct inode___6_1 *inode_6_1 = (void *)inode;

	identity->inode = BPF_CORE_READ(inode, i_ino);
	identity->size = BPF_CORE_READ(inode, i_size);
	if (bpf_core_field_exists(struct inode, i_mtime_sec)) {
		identity->mtime_seconds = BPF_CORE_READ(inode, i_mtime_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(inode, i_mtime_nsec);
	} else if (bpf_core_field_exists(struct inode___6_7, __i_mtime)) {
		identity->mtime_seconds = BPF_CORE_READ(inode_6_7, __i_mtime.tv_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(inode_6_7, __i_mtime.tv_nsec);
	} else {
		identity->mtime_seconds = BPF_CORE_READ(inode_6_1, i_mtime.tv_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(inode_6_1, i_mtime.tv_nsec);
	}
}

/*
 * `cp -p` can rewrite a file and keep its size and mtime, but not its ctime. Deleting a file
 * changes that too, and a deleted one may be out of reach by now, so it keeps its id.
 */
static __always_inline __u32 file_version(struct inode *inode)
{
	struct inode___6_7 *inode_6_7 = (void *)inode;
	struct inode___6_1 *inode_6_1 = (void *)inode;
	struct timespec64 changed;

	if (!BPF_CORE_READ(inode, i_nlink))
		return 0;
	if (bpf_core_field_exists(struct inode, i_ctime_sec)) {
		changed.tv_sec = BPF_CORE_READ(inode, i_ctime_sec);
		/* The top bit says whether anyone has asked for the time. */
		changed.tv_nsec = BPF_CORE_READ(inode, i_ctime_nsec) & ~(1U << 31);
	} else if (bpf_core_field_exists(struct inode___6_7, __i_ctime)) {
		bpf_core_read(&changed, sizeof(changed), &inode_6_7->__i_ctime);
	} else {
		bpf_core_read(&changed, sizeof(changed), &inode_6_1->i_ctime);
	}
	return hash_mix(hash_mix(0, changed.tv_sec), changed.tv_nsec) >> 32 | 1;
}

struct dentry___with_inode {
	struct inode *d_inode;
} __attribute__((preserve_access_index));

/*
 * With metacopy=on, `touch` gives a file on overlayfs a time of its own while its data stays in the
 * lower layer's inode. User space sees the overlay's time. Once the data has been copied up too,
 * that time is of other content than is mapped, and must not match.
 */
static __always_inline void prefer_overlay_identity(struct scratch *scratch, struct file *file)
{
	unsigned long flags;

	scratch->path.dentry = BPF_CORE_READ(file, f_path.dentry);
	scratch->path.mount = BPF_CORE_READ(file, f_path.mnt);
	prefer_overlay_path(&scratch->path, file);

	struct dentry *dentry = scratch->path.dentry;
	struct inode *shown = BPF_CORE_READ((struct dentry___with_inode *)dentry, d_inode);

	/* The flags precede the inode in struct ovl_inode, which is a module's and so has no BTF.
	 */
	if (BPF_CORE_READ(dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC &&
	    !bpf_probe_read_kernel(&flags, sizeof(flags), (void *)shown - sizeof(flags)) &&
	    !(flags & OVERLAY_HAS_UPPER_DATA))
		read_identity(&scratch->source.identity, shown);
}

/* Where the verifier knows @pointer's type, a plain load does for a call of a helper. */
#define READ_FIELD(is_typed, pointer, field) \
	((is_typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

/* One program in one process: neither exec nor a reused pid keeps it. */
static __always_inline __u64 program_key(struct task_struct *task, bool is_typed)
{
	struct task_struct *leader = READ_FIELD(is_typed, task, group_leader);
	__u64 hash = hash_mix(0, READ_FIELD(is_typed, leader, start_boottime));

	hash = hash_mix(hash, READ_FIELD(is_typed, task, self_exec_id));
	return hash_mix(hash, READ_FIELD(is_typed, task, tgid));
}

/* The inode's address is unique while user space holds the file; the rest tells rewrites apart. */
VERIFIED_ONCE int find_file_source(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct file *file = scratch->origin.file;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct file_identity *identity = &scratch->source.identity;

	read_identity(identity, inode);

	__u64 hash = hash_mix(hash_mix(0, (__u64)inode), identity->inode);

	hash = hash_mix(hash_mix(hash, identity->size),
			identity->mtime_seconds << 32 | identity->mtime_nanoseconds);

	__u32 version = file_version(inode);
	__u32 id = source_find(scratch, SOURCE_FILE, hash, version);

	scratch->source.is_per_process = has_mark(control.marks.jit_files, id);
	if (!scratch->source.is_per_process)
		return id;
	hash = hash_mix(hash_mix(hash, scratch->origin.bias), program_key(scratch->task, false));
	return source_find(scratch, SOURCE_FILE, hash, version);
}

/* Follows a find_file_source() that found none. The cursor is at a VMA of the file, if it has any.
 */
static __always_inline __u32 announce_file(struct scratch *scratch)
{
	struct file *file = scratch->origin.file;

	if (!has_room_for_source())
		return 0;
	scratch->source.start = scratch->vmas.start;
	scratch->source.end = scratch->vmas.end;
	scratch->source.bias = scratch->origin.bias;
	scratch->source.device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	prefer_overlay_identity(scratch, file);
	write_file_path(scratch, file);
	describe_announcer(scratch);
	return source_announce(scratch);
}

static __always_inline __u32 vdso_source(struct scratch *scratch)
{
	__u32 id = source_find(scratch, SOURCE_VDSO, 0, 0);

	return id || !has_room_for_source() ? id : source_announce(scratch);
}

static __always_inline void describe_program(struct thread_facts *thread, struct task_struct *task,
					     bool is_typed)
{
	struct mm_struct *mm = READ_FIELD(is_typed, task, mm);

	thread->program_key = program_key(task, is_typed);
	thread->code_pages = READ_FIELD(is_typed, mm, exec_vm);
	thread->is_main = READ_FIELD(is_typed, task, pid) == READ_FIELD(is_typed, task, tgid);
}

VERIFIED_ONCE int describe_thread(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct task_struct *task = scratch->task, *current = bpf_get_current_task_btf();
	struct thread_facts *thread = &scratch->thread;
	__u64 address = (__u64)task;

	/* Or the compiler could take either pointer for the other. */
	OPAQUE(address);
	if (address == (__u64)current)
		describe_program(thread, current, true);
	else
		describe_program(thread, task, false);
	thread->pthread = pthread_address(task);
	thread->thread_pointer = thread_pointer(task, thread->pthread);
	thread->drain_key = hash_mix(thread->program_key, control.drains);
	return 0;
}

VERIFIED_ONCE int process_source(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	learn_thread(scratch);
	if (scratch->process.key == scratch->thread.drain_key)
		return scratch->process.id;

	__u32 id = source_find(scratch, SOURCE_PROCESS, scratch->thread.program_key, 0);

	if (id)
		scratch->process = (struct cached_source){ scratch->thread.drain_key, id };
	if (id || !has_room_for_source())
		return id;
	describe_announcer(scratch);
	return source_announce(scratch);
}

VERIFIED_ONCE int cgroup_source(struct scratch *scratch, __u64 cgroup_id)
{
	if (!scratch)
		return 0;

	struct task_struct *task = scratch->task;
	__u32 id = source_find(scratch, SOURCE_CGROUP, hash_mix(0, cgroup_id), 0);

	if (id || !has_room_for_source())
		return id;
	write_cgroup_path(scratch, BPF_CORE_READ(task, cgroups, dfl_cgrp, kn));
	return source_announce(scratch);
}

/* As cgroup_source(), with no search where the last sample had the same. */
static __always_inline __u32 recall_cgroup(struct scratch *scratch, __u64 cgroup_id)
{
	__u64 key = hash_mix(hash_mix(0, cgroup_id), control.drains);

	if (key != scratch->cgroup.key || !scratch->cgroup.id)
		scratch->cgroup = (struct cached_source){ key, cgroup_source(scratch, cgroup_id) };
	return scratch->cgroup.id;
}

/* The test of the upper half leaves out the 32-bit vDSO, which is another file. */
static __always_inline bool is_vdso(const struct vma_cursor *vmas)
{
	struct mm_struct *mm = (void *)vmas->mm;

	return vmas->start >> 32 && vmas->start == (__u64)BPF_CORE_READ(mm, context.vdso);
}

/* As find_code_source(), once @scratch->origin has a file. */
static __always_inline int find_origin_source(struct scratch *scratch)
{
	if ((scratch->range.start - scratch->origin.bias) >> 32 ||
	    (scratch->range.end - scratch->origin.bias) >> 32)
		return -1;

	int id = find_file_source(scratch);

	/* Mapping /dev/zero is an old way to get memory. */
	if (!scratch->source.identity.size)
		return -1;
	return id ?: announce_file(scratch);
}

/* Returns the source of the code in @scratch->range, 0 for want of room, or -1 for JIT code. */
static __always_inline int find_code_source(struct scratch *scratch)
{
	if (!read_origin(scratch)) {
		if (is_vdso(&scratch->vmas)) {
			scratch->origin.bias = scratch->range.start;
			return vdso_source(scratch);
		}
		if (!find_moved_code(scratch))
			return -1;
	}
	return find_origin_source(scratch);
}

static __always_inline bool find_code_range(struct scratch *scratch, __u64 address)
{
	if (!vma_find(&scratch->vmas, address) || !(scratch->vmas.flags & VM_EXEC))
		return false;
	scratch->range.start = scratch->vmas.start;
	scratch->range.end = scratch->vmas.end;
	return true;
}

/* Leaves code that was moved to its first sample, and so spares the verifier that search. */
static __always_inline void announce_mapped_file(struct scratch *scratch, __u64 address)
{
	if (find_code_range(scratch, address) && read_origin(scratch))
		find_origin_source(scratch);
}

VERIFIED_ONCE int locate_code(struct scratch *scratch, __u64 address)
{
	if (!scratch || !find_code_range(scratch, address))
		return LOCATE_NOT_CODE;

	struct code_range *range = &scratch->range;

	scratch->moved.address = address;

	__s64 id = find_code_source(scratch);

	scratch->vmas.start = range->start;
	scratch->vmas.end = range->end;
	if (id < 0) {
		range->first_frame = (__u64)FRAME_JIT << FRAME_TAG_SHIFT | range->start;
		return misses_memory(scratch) ? LOCATE_NOT_CODE : LOCATE_FOUND;
	}
	range->first_frame = (__u64)FRAME_FILE << FRAME_TAG_SHIFT | id << 32 |
			     (range->start - scratch->origin.bias);
	return id ? LOCATE_FOUND : LOCATE_NO_ROOM;
}

VERIFIED_ONCE int maps_large_code_file(struct vma_cursor *vmas)
{
	if (!vmas || !(vmas->flags & VM_EXEC))
		return false;

	struct vm_area_struct *vma = vmas->vma;

	return BPF_CORE_READ(vma, vm_file, f_inode, i_size) >= SMALLEST_RUNTIME_FILE;
}
