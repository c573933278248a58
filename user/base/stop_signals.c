#include "base/stop_signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t stop_set(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

int stop_signals_open(void)
{
	sigset_t set = stop_set();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

struct stop_signal stop_signals_read(int fd)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return (struct stop_signal){ SIGTERM };
	return (struct stop_signal){ info.ssi_signo, info.ssi_code == SI_KERNEL };
}

void stop_signals_restore(void)
{
	sigset_t set = stop_set();

	/*
	 * A terminal that closes sends SIGHUP twice, and sudo relays what the terminal also sent.
	 */
	while (sigtimedwait(&set, NULL, &(struct timespec){}) > 0)
		continue;
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
