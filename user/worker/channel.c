#include "worker/channel.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/containers.h"

struct header {
	uint32_t type;
	int32_t value;
	uint64_t size;
};

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static int wait_until_ready(int socket, short events, uint64_t deadline_ns)
{
	uint64_t now = monotonic_ns();
	int timeout_ms = -1;

	if (deadline_ns != CHANNEL_NO_DEADLINE) {
		if (now >= deadline_ns)
			return -ETIMEDOUT;
		timeout_ms = (int)MIN((deadline_ns - now) / NS_PER_MILLISECOND + 1, INT_MAX);
	}
	poll(&(struct pollfd){ socket, events }, 1, timeout_ms);
	return 0;
}

/* Takes up to @size bytes from the start of @part, and returns how many. */
static size_t consume(struct iovec *part, size_t size)
{
	size = MIN(size, part->iov_len);
	if (size)
		*part = (struct iovec){ (char *)part->iov_base + size, part->iov_len - size };
	return size;
}

/*
 * Moves both parts of @rest, in one call if it can, which wakes the other end only once. The
 * descriptor in @control travels with the first byte.
 */
static int transfer(int socket, bool sending, struct iovec rest[static 2], union control *control,
		    uint64_t deadline_ns)
{
	while (rest[0].iov_len || rest[1].iov_len) {
		struct msghdr message = { .msg_iov = rest,
					  .msg_iovlen = 2,
					  .msg_control = control,
					  .msg_controllen = control ? CMSG_LEN(sizeof(int)) : 0 };
		ssize_t moved = sending ?
					sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) :
					recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

		if (moved > 0) {
			consume(&rest[1], moved - consume(&rest[0], moved));
			control = NULL;
		} else if (moved == 0 || errno != EAGAIN) {
			return -EPIPE;
		} else if (wait_until_ready(socket, sending ? POLLOUT : POLLIN, deadline_ns)) {
			return -ETIMEDOUT;
		}
	}
	return 0;
}

int channel_send_bytes(int socket, void *bytes, size_t size, uint64_t deadline_ns)
{
	return transfer(socket, true, (struct iovec[2]){ { bytes, size } }, NULL, deadline_ns);
}

int channel_receive_bytes(int socket, void *bytes, size_t size, uint64_t deadline_ns)
{
	return transfer(socket, false, (struct iovec[2]){ { bytes, size } }, NULL, deadline_ns);
}

int channel_send(int socket, const struct message *message, uint64_t deadline_ns)
{
	struct header header = { message->type, message->value, message->size };
	union control control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec parts[] = { { &header, sizeof(header) }, { message->data, message->size } };

	memcpy(CMSG_DATA(&control.header), &message->fd, sizeof(int));
	return transfer(socket, true, parts, message->fd >= 0 ? &control : NULL, deadline_ns);
}

int channel_receive(int socket, struct message *message, size_t size_limit, uint64_t deadline_ns)
{
	union control control = {};
	struct header header;

	message_deinit(message);

	int error = transfer(socket, false, (struct iovec[2]){ { &header, sizeof(header) } },
			     &control, deadline_ns);

	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&message->fd, CMSG_DATA(&control.header), sizeof(int));
	if (error)
		return error;
	if (header.size > size_limit)
		return -EMSGSIZE;
	message->type = header.type;
	message->value = header.value;
	message->size = header.size;
	message->data = xmalloc(header.size + 1);
	((char *)message->data)[header.size] = '\0';
	return channel_receive_bytes(socket, message->data, message->size, deadline_ns);
}

void message_deinit(struct message *message)
{
	free(message->data);
	close_indirect(&message->fd);
	*message = EMPTY_MESSAGE;
}

void message_append(char **data, const void *bytes, size_t size)
{
	if (size)
		memcpy(arraddnptr(*data, size), bytes, size);
}

void message_append_string(char **data, const char *text)
{
	message_append(data, text ?: "", strlen(text ?: "") + 1);
}

void message_copy_strings(const struct message *message, char **strings, size_t count)
{
	const char *data = message->data;

	for (size_t i = 0, at = 0; i < count; i++) {
		size_t length = at < message->size ? strlen(data + at) : 0;

		strings[i] = length ? xstrdup(data + at) : NULL;
		at += length + 1;
	}
}
