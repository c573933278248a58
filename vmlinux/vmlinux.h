/*
 * The kernel fields that the BPF program reads. libbpf relocates each against the running kernel's
 * BTF, so their order here means nothing. A "___suffix" marks another version's form of a type.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/arch/arch.h"

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define TASK_RUNNING 0x0000
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_DEAD 0x0080
#define TASK_WAKEKILL 0x0100
#define TASK_NOLOAD 0x0400
#define VM_READ 0x00000001
#define VM_EXEC 0x00000004
#define VM_MAYSHARE 0x00000080
#define VM_HUGETLB 0x00400000
/* VM_PFNMAP, VM_IO and VM_MIXEDMAP */
#define VM_OF_DEVICE 0x10004400
#define GFP_BIT_MOVABLE 0x00000008
#define GFP_BIT_ZERO 0x00000100
#define GFP_BIT_NOMEMALLOC 0x00080000
#define MM_FILEPAGES 0
#define MM_SHMEMPAGES 3
#define NR_MM_COUNTERS 4
#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define MNT_NS_INTERNAL ((void *)-22L)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#include ARCH_HEADER(kernel_types.h)

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct super_block {
	unsigned long s_magic;
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__s64 i_mtime_sec;
	__u32 i_mtime_nsec;
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
	unsigned int i_nlink;
	__u8 i_blkbits;
};

struct inode___6_7 {
	struct timespec64 __i_mtime;
	struct timespec64 __i_ctime;
};

struct inode___6_1 {
	struct timespec64 i_mtime;
	struct timespec64 i_ctime;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
	int mnt_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct backing_file {
	struct path user_path;
};

struct fs_struct {
	struct path root;
};

struct rb_node {
	struct rb_node *rb_right;
	struct rb_node *rb_left;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct maple_tree {
	void *ma_root;
};

typedef struct seqcount {
	unsigned int sequence;
} seqcount_t;

struct percpu_counter {
	__s64 count;
};

struct mm_struct {
	struct maple_tree mm_mt;
	unsigned long start_stack;
	unsigned long start_code;
	unsigned long end_code;
	unsigned long arg_start;
	unsigned long arg_end;
	unsigned long saved_auxv[1];
	struct file *exe_file;
	unsigned long exec_vm;
	unsigned long brk;
	struct percpu_counter rss_stat[NR_MM_COUNTERS];
	mm_context_t context;
	seqcount_t mm_lock_seq;
};

struct mm_struct___6_4 {
	int mm_lock_seq;
};

struct mm_rss_stat {
	struct {
		long counter;
	} count[NR_MM_COUNTERS];
};

struct mm_struct___6_1 {
	struct mm_rss_stat rss_stat;
};

struct mm_struct___6_0 {
	struct rb_root mm_rb;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
	struct anon_vma *anon_vma;
};

struct vm_area_struct___6_0 {
	struct rb_node vm_rb;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	struct kernfs_node *__parent;
	const char *name;
	__u64 id;
};

struct kernfs_node___6_1 {
	struct kernfs_node *parent;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t fsuid;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

typedef struct {
	int counter;
} atomic_t;

struct task_rss_stat {
	int count[NR_MM_COUNTERS];
};

struct task_struct___6_1 {
	struct task_rss_stat rss_stat;
};

struct task_struct {
	void *stack;
	unsigned int flags;
	unsigned int __state;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	int exit_state;
	int on_cpu;
	int wake_cpu;
	struct sched_entity se;
	unsigned long nvcsw;
	unsigned long nivcsw;
	int pid;
	int tgid;
	char comm[16];
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct signal_struct *signal;
	struct css_set *cgroups;
	const struct cred *cred;
	struct pid *thread_pid;
	struct task_struct *group_leader;
	struct task_struct *real_parent;
	__u64 start_time;
	__u64 start_boottime;
	__u64 self_exec_id;
	struct robust_list_head *robust_list;
	struct thread_struct thread;
};

struct hrtimer_cpu_base {
	unsigned int nr_events;
};

struct hrtimer_clock_base {
	struct hrtimer_cpu_base *cpu_base;
	struct hrtimer *running;
};

struct hrtimer {
	struct hrtimer_clock_base *base;
	__s64 _softexpires;
};

struct signal_struct {
	atomic_t live;
	struct mm_struct *oom_mm;
	struct hrtimer real_timer;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
	__u64 interrupts;
};

typedef struct {
	long value;
} local64_t;

struct perf_event {
	local64_t count;
	struct hw_perf_event hw;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

struct trace_event_raw_mm_page_alloc {
	unsigned long pfn;
	unsigned int order;
	unsigned long gfp_flags;
};

struct trace_event_raw_sys_exit {
	long id;
	long ret;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
