#include "view/browser.h"

#include "base/containers.h"
#include "view/browser_state.h"

/* Columns are as wide as the heaviest rows need. */
#define FITTED_ROWS 500

bool browser_is_available(void)
{
	return screen_is_available();
}

const struct entry *browser_entry(const struct browser *browser)
{
	const struct entry *entries = browser->unfolding.entries;

	return arrlen(entries) ? &entries[MIN(browser->list.cursor, arrlenu(entries) - 1)] : NULL;
}

static void fit_columns(struct browser *browser)
{
	const struct report *report = browser->report;
	size_t fitted = 0;

	browser->columns = (struct key_columns){ &report->options.rows.keys,
						 browser->options.text.full_names };
	array_for_each(entry, report->options.hierarchy ? NULL : browser->unfolding.entries) {
		const struct term *cells[MAX_SORT_KEYS];

		if (entry->kind != ENTRY_ROW)
			continue;
		histogram_cells(entry->line->histogram, entry->line->row, cells);
		key_columns_fit(&browser->columns, cells);
		if (++fitted == FITTED_ROWS)
			break;
	}
}

void browser_relist(struct browser *browser)
{
	unfolding_attach(&browser->unfolding, browser->report, browser->search);
	fit_columns(browser);
}

static void drop_report(struct browser *browser)
{
	unfolding_detach(&browser->unfolding);
	report_destroy(TAKE(browser->report));
	selection_destroy(TAKE(browser->selection));
	free(TAKE(browser->summary));
}

int browser_rebuild(struct browser *browser)
{
	const struct histogram_options *rows = &browser->options.report.rows;
	const struct entry *entry = browser_entry(browser);
	uint64_t key = entry ? entry->key : 0;
	struct selection_options options = browser->options.selection;
	struct selection *selection;

	options.filter = zoom_filter(browser->zooms, options.filter);
	options.filter.self_only = !rows->children && !sort_keys_have_edges(&rows->keys);

	int error = selection_create(browser->profile, &options, &selection);

	if (error)
		return error;
	if (selection->count_column < 0 && browser->options.report.graph.value == VALUE_COUNT)
		browser->options.report.graph.value = VALUE_PERIOD;
	drop_report(browser);
	browser->selection = selection;
	browser->summary = wording_summary(selection);
	browser->report = report_create(selection, &browser->options.report);
	browser_relist(browser);
	browser->list.cursor = unfolding_find(&browser->unfolding, key, 0);
	return 0;
}

static int take_profile(struct browser *browser)
{
	const struct browser_feed *feed = browser->options.feed;
	AUTO_PROFILE struct profile *old = browser->live_profile;
	const struct entry *entry = browser_entry(browser);
	/* Who has not moved is watching the top, not the row that happened to be there. */
	bool stays_at_top = !browser->list.cursor && !(entry && entry->open);

	browser->profile = browser->live_profile = feed->take(feed->context);
	if (!old || profile_type_count(old) != profile_type_count(browser->profile))
		browser->options.selection.column = browser->profile->default_type;

	int error = browser_rebuild(browser);

	if (error)
		drop_report(browser);
	if (stays_at_top)
		browser->list.cursor = 0;
	return error;
}

static int interact(struct browser *browser)
{
	const struct browser_feed *feed = browser->options.feed;
	int error = 0;

	browser->screen.stop_fd = feed ? feed->stop_fd : -1;
	while (!error) {
		browser_draw_rows(browser);

		int key =
			screen_key(&browser->screen, feed && !browser->paused ? feed->news_fd : -1);

		if (key == 'q' || key == SCREEN_GONE)
			break;
		if (key == SCREEN_NEWS)
			error = take_profile(browser);
		else if (key != SCREEN_STALE && !list_move(&browser->list, key))
			browser_obey(browser, key);
	}
	return error;
}

int browser_run(const struct profile *profile, const struct browser_options *options)
{
	struct browser browser = { .options = *options, .profile = profile, .search = xstrdup("") };
	struct report_options *report = &browser.options.report;

	/* What keeps a printed report short is not needed where all starts closed. */
	if (report->brief)
		report->percent_limit = report->least_branch_percent = 0;
	report->brief = false;
	browser.options.selection.column = profile ? profile->default_type : 0;

	int error = (profile ? browser_rebuild(&browser) : take_profile(&browser)) ?:
			    screen_open(&browser.screen);

	if (!error) {
		error = interact(&browser);
		screen_close(&browser.screen);
	}
	drop_report(&browser);
	unfolding_deinit(&browser.unfolding);
	while (arrlen(browser.zooms))
		zoom_remove(browser.zooms, 0);
	arrfree(browser.zooms);
	profile_destroy(browser.live_profile);
	free(browser.search);
	return error;
}
