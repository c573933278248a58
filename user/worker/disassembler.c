#include "worker/disassembler.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "worker/channel.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"

#define TIME_LIMIT_NS (30 * NS_PER_SECOND)

struct request {
	struct address_range offsets;
	uint64_t address, machine;
};

struct decoded_instruction *disassembler_ask(struct helper *helper, const struct arch *arch, int fd,
					     struct address_range offsets, uint64_t address)
{
	const char *const nothing[] = { NULL };
	struct request request = { offsets, address, arch->machine };
	struct message question = { .data = &request, .size = sizeof(request), .fd = fd };
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;
	AUTO_ARRFREE struct decoded_instruction *decoded = NULL;
	uint64_t deadline = monotonic_ns() + TIME_LIMIT_NS;

	if ((!helper->pid && helper_start(helper, "disassemble", nothing, nothing)) ||
	    channel_send(helper->socket, &question, deadline) ||
	    channel_receive(helper->socket, &answer,
			    (offsets.end - offsets.start) * sizeof(*decoded), deadline))
		return NULL;
	for (size_t i = 0; i < answer.size / sizeof(*decoded); i++) {
		struct decoded_instruction next = ((struct decoded_instruction *)answer.data)[i];

		if (!next.size || !memchr(next.text, '\0', sizeof(next.text)))
			return NULL;
		arrput(decoded, next);
	}
	return TAKE(decoded);
}

int disassembler_serve(void)
{
	AUTO_MESSAGE struct message question = EMPTY_MESSAGE;

	if (sandbox_drop_privileges() || sandbox_restrict_system_calls())
		return EXIT_FAILURE;
	while (!channel_receive(HELPER_SOCKET_FD, &question, sizeof(struct request),
				CHANNEL_NO_DEADLINE) &&
	       question.size == sizeof(struct request)) {
		const struct request *request = question.data;
		size_t length = request->offsets.end - request->offsets.start;
		AUTO_FREE uint8_t *code = xmalloc(length + LONGEST_INSTRUCTION);
		ssize_t size = pread(question.fd, code, length + LONGEST_INSTRUCTION,
				     request->offsets.start);
		AUTO_ARRFREE struct decoded_instruction *decoded =
			arch_of_machine(request->machine)
				->disassemble((struct cursor){ code, MAX(size, 0) }, length,
					      request->address);
		struct message answer = { MESSAGE_ANSWER, 0, decoded,
					  arrlenu(decoded) * sizeof(*decoded), -1 };

		channel_send(HELPER_SOCKET_FD, &answer, CHANNEL_NO_DEADLINE);
	}
	return EXIT_SUCCESS;
}
