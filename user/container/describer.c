#include "container/describer.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "container/layout.h"
#include "worker/channel.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"

#define TIME_LIMIT_NS (30 * NS_PER_SECOND)
#define STALL_MEMORY_NS (60 * NS_PER_SECOND)
#define LARGEST_MESSAGE (64 << 10)

static void describe(struct worker *parser, const char *cgroup_path, bool exactly,
		     struct container *container)
{
	if (exactly)
		container_describe_exactly(parser, cgroup_path, container);
	else
		container_describe(parser, cgroup_path, container);
}

int describer_serve(void)
{
	struct worker *parser = worker_create(&(struct worker_options){});
	AUTO_MESSAGE struct message request = EMPTY_MESSAGE;
	int error = sandbox_tie_to_recorder();

	prctl(PR_SET_NAME, "stacktally-cont");
	while (!error &&
	       !channel_receive(HELPER_SOCKET_FD, &request, LARGEST_MESSAGE, CHANNEL_NO_DEADLINE) &&
	       request.size) {
		CLEANUP(container_deinit) struct container container;
		AUTO_ARRFREE char *data = NULL;

		describe(parser, request.data, request.value, &container);
		message_append_string(&data, container.name);
		message_append_string(&data, container.id);
		message_append_string(&data, container.pod);
		error = channel_send(HELPER_SOCKET_FD,
				     &(struct message){ MESSAGE_ANSWER, 0, data, arrlen(data), -1 },
				     CHANNEL_NO_DEADLINE);
	}
	worker_destroy(parser);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int ask(struct helper *helper, const struct message *request, struct container *container)
{
	static const char *const nothing[] = { NULL };
	uint64_t deadline_ns = monotonic_ns() + TIME_LIMIT_NS;
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;
	char *names[3];
	int error = helper->pid ? 0 : helper_start(helper, HELPER_DESCRIBE, nothing, nothing);

	if (error || (error = channel_send(helper->socket, request, deadline_ns)) ||
	    (error = helper_await(helper, HELPER_PATIENCE_NS, deadline_ns)) ||
	    (error = channel_receive(helper->socket, &answer, LARGEST_MESSAGE, deadline_ns)))
		return error;
	message_copy_strings(&answer, names, ARRAY_SIZE(names));
	*container = (struct container){ names[0], names[1], names[2] };
	return 0;
}

static bool is_left_alone(struct describer *describer, uid_t user)
{
	uint64_t until_ns = hmget(describer->stalled, user);

	return until_ns && (monotonic_ns() < until_ns || helper_too_many_are_stuck());
}

void describer_describe(struct describer *describer, const char *cgroup_path, bool exactly,
			struct container *container)
{
	const struct message request = {
		.value = exactly, (char *)cgroup_path, strlen(cgroup_path), -1
	};
	uid_t user = container_layout_user(cgroup_path);

	describe(NULL, cgroup_path, exactly, container);
	if ((!container->id && !container->pod && !container_layout_may_be_task(cgroup_path)) ||
	    is_left_alone(describer, user))
		return;

	struct container named;
	int error = ask(&describer->helper, &request, &named);

	if (!error) {
		container_deinit(container);
		*container = named;
		return;
	}
	helper_stop(&describer->helper);
	hmput(describer->stalled, user, monotonic_ns() + STALL_MEMORY_NS);
	log_warning("containers go by their ids for now: cannot read their engine's files: %s",
		    error == -ESTALLED ? "the filesystem does not answer" : strerror(-error));
}

/* It is asked to go, so that it reaps its worker. An empty path says so. */
void describer_pause(struct describer *describer)
{
	uint64_t deadline_ns = monotonic_ns() + NS_PER_SECOND;
	struct helper *helper = &describer->helper;

	if (helper->pid && !channel_send(helper->socket, &EMPTY_MESSAGE, deadline_ns))
		helper_await(helper, HELPER_PATIENCE_NS, deadline_ns);
	helper_stop(helper);
}

void describer_deinit(struct describer *describer)
{
	describer_pause(describer);
	hmfree(describer->stalled);
}
