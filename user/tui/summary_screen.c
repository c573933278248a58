#include "tui/summary_screen.h"

#include "base/containers.h"
#include "tui/annotate_screen.h"
#include "tui/calls_screen.h"
#include "tui/pager.h"
#include "view/summary_text.h"

#define PREVIEW_PLACES 3

static struct listing summarize(const struct selection *selection)
{
	AUTO_SUMMARY struct summary *summary = summary_create(selection);
	struct listing listing = {};

	summary_text_fill(&listing, summary, NULL);
	listing.title = xstrdup("Summary");
	return listing;
}

void summary_screen_run(struct screen *screen, const struct tui_options *options,
			const struct selection *selection)
{
	AUTO_LISTING struct listing listing = summarize(selection);
	const struct listing_line *hottest = listing_next_by_weight(&listing, NULL, true);
	struct list list = { .cursor = hottest ? hottest - listing.lines : 0 };

	for (;;) {
		int key = pager_run(
			screen, &listing, &list,
			"Tab next hottest  Enter b calls  a annotate  < > scroll  q rows");
		const struct display_name *function = listing.lines[list.cursor].function;

		if (key == KEY_ESCAPE || key == KEY_LEFT || key == 'u')
			return;
		if (key != 'a' && key != 'b' && key != KEY_ENTER)
			continue;
		if (function)
			(key == 'a' ? annotate_screen_run : calls_screen_run)(screen, options,
									      selection, function);
		else
			screen_status(screen, "There is no function at the cursor");
	}
}

struct listing summary_preview(const struct selection *selection)
{
	AUTO_LISTING struct listing whole = summarize(selection);
	struct listing preview = {};

	array_for_each(line, whole.lines) {
		/* An empty line ends a section, and a heading stands right above its first place.
		 */
		if (preview.lines && (!*line->text || arrlen(preview.lines) > PREVIEW_PLACES))
			break;
		if (!line->weight)
			continue;
		if (!preview.lines)
			listing_add(&preview, COLOUR_BOLD, "%s (u: the whole summary)",
				    line[-1].text);
		listing_add(&preview, line->colour, "%s", line->text);
	}
	return preview;
}
