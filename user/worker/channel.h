/* Messages, each with at most one descriptor, over the stream socket between two processes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

#define CHANNEL_NO_DEADLINE 0
#define AUTO_MESSAGE CLEANUP(message_deinit)
#define EMPTY_MESSAGE ((struct message){ .fd = -1 })

struct message {
	uint32_t type;
	/* A result or an argument, by type. */
	int32_t value;
	/* Once received, it is followed by a zero byte. */
	void *data;
	size_t size;
	/* -1 for none. */
	int fd;
};

/* Deadlines are monotonic. Both fail with -ETIMEDOUT, or -EPIPE where the other side is gone. */
int channel_send(int socket, const struct message *message, uint64_t deadline_ns);
/* Replaces @message. Fails with -EMSGSIZE for more than @size_limit bytes. */
int channel_receive(int socket, struct message *message, size_t size_limit, uint64_t deadline_ns);

/* The same for bytes whose size an earlier message has told. */
int channel_send_bytes(int socket, void *bytes, size_t size, uint64_t deadline_ns);
int channel_receive_bytes(int socket, void *bytes, size_t size, uint64_t deadline_ns);

/* For a received message. Leaves it empty. */
void message_deinit(struct message *message);

/* Builds a message's data in the stb_ds array @data. */
void message_append(char **data, const void *bytes, size_t size);
/* With its zero. NULL goes as an empty string. */
void message_append_string(char **data, const char *text);
/* Sets @strings, to free, from such a message. Those that are empty or missing become NULL. */
void message_copy_strings(const struct message *message, char **strings, size_t count);
