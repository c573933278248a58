#include "capture/attachment.h"

#include <bpf/bpf.h>

#include "base/memory.h"

int attachment_init(struct attachment *attachment, int event_fd, int program_fd, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	AUTO_CLOSE int event = event_fd;
	int link = event < 0 ? event : bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);

	if (link < 0)
		return link;
	*attachment = (struct attachment){ TAKE_FD(event), link };
	return 0;
}

void attachment_deinit(struct attachment *attachment)
{
	close_indirect(&attachment->link);
	close_indirect(&attachment->event);
	*attachment = NO_ATTACHMENT;
}
