/* Any text given to --time yields periods that are sorted and apart, or a message. */
#include "base/containers.h"
#include "store/time_choice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct interval extent = { 1772334600000, 1772334660000 };
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_ARRFREE struct interval *periods = NULL;
	int64_t moment;

	if (!time_choice_check_moment(text))
		time_choice_moment(text, extent, size % 2, &moment);
	if (time_choice_check_periods(text) ||
	    time_choice_periods(text, extent, size % 2, &periods))
		return 0;
	array_for_each(period, periods) {
		if (period->start_ms >= period->end_ms ||
		    (period > periods && period->start_ms <= period[-1].end_ms))
			abort();
	}
	return 0;
}
