/*
 * CVE-2026-99178. KVM tells a guest of an asynchronous page fault through a flag that the guest's
 * fault handler reads. If an NMI comes first and itself faults, the kernel takes the flag for that
 * fault's and panics. Any read of user memory can fault, the kernel's own frame-pointer walk too.
 */
#pragma once

#include "capture/event.h"

#define NMI_FAULT_REMEDY "Update to Linux 6.1.193, 6.12.115 or 7.3.4, or boot with no-kvmapf."

/* Whether the BPF program can run in an NMI for @event. */
bool event_can_come_in_nmi(const struct event *event);

/* From the upstream release and the kernel's command line, which may be NULL. */
bool kernel_mistakes_nmi_faults(long release, const char *command_line);

/* Whether a page fault in an NMI can panic this machine. Probing that would be the panic. */
bool host_nmi_faults_panic(void);
