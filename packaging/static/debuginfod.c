/* Takes the place of debuginfod_fetch(): its library cannot be loaded into a static program. */
#include "worker/debuginfod.h"

#include <errno.h>

#include "base/log.h"
#include "base/memory.h"

typeof(debuginfod_fetch) decline_fetch __asm__("__wrap_debuginfod_fetch");

int decline_fetch(struct debuginfod *debuginfod, UNUSED const char *urls,
		  UNUSED const char *build_id)
{
	if (!debuginfod->given_up)
		log_warning(
			"this static build leaves out --debuginfod\n"
			"  The ordinary build's `stacktally symbolize` can add the names later.");
	debuginfod->given_up = true;
	return -ENOENT;
}
