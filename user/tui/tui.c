#include "tui/tui.h"

#include "base/containers.h"
#include "tui/state.h"

/* Columns are as wide as the heaviest rows need. */
#define FITTED_ROWS 500

bool tui_is_available(void)
{
	return screen_is_available();
}

const struct entry *tui_entry(const struct tui *tui)
{
	const struct entry *entries = tui->expanded_rows.entries;

	return arrlen(entries) ? &entries[MIN(tui->list.cursor, arrlenu(entries) - 1)] : NULL;
}

static void fit_columns(struct tui *tui)
{
	const struct report *report = tui->report;
	size_t fitted = 0;

	tui->columns =
		(struct key_columns){ &report->options.rows.keys, tui->options.text.full_names };
	array_for_each(entry, report->options.hierarchy ? NULL : tui->expanded_rows.entries) {
		const struct display_name *cells[MAX_SORT_KEYS];

		if (entry->kind != ENTRY_ROW)
			continue;
		histogram_cells(entry->line->histogram, entry->line->row, cells);
		key_columns_fit(&tui->columns, cells);
		if (++fitted == FITTED_ROWS)
			break;
	}
}

void tui_relist(struct tui *tui)
{
	expanded_rows_attach(&tui->expanded_rows, tui->report, tui->search);
	fit_columns(tui);
}

static void drop_report(struct tui *tui)
{
	expanded_rows_detach(&tui->expanded_rows);
	report_destroy(TAKE(tui->report));
	selection_destroy(TAKE(tui->selection));
	free(TAKE(tui->summary));
}

int tui_rebuild(struct tui *tui)
{
	const struct histogram_options *rows = &tui->options.report.rows;
	const struct entry *entry = tui_entry(tui);
	uint64_t key = entry ? entry->key : 0;
	struct selection_options options = tui->options.selection;
	struct selection *selection;

	options.filter = zoom_filter(tui->zooms, options.filter);
	options.filter.self_only = !rows->children && !sort_keys_have_edges(&rows->keys);

	int error = selection_create(tui->profile, &options, &selection);

	if (error)
		return error;
	if (selection->count_column < 0 && tui->options.report.graph.value == VALUE_COUNT)
		tui->options.report.graph.value = VALUE_PERIOD;
	drop_report(tui);
	tui->selection = selection;
	tui->summary = wording_summary(selection);
	tui->report = report_create(selection, &tui->options.report);
	tui_relist(tui);
	tui->list.cursor = expanded_rows_find(&tui->expanded_rows, key, 0);
	return 0;
}

static int take_profile(struct tui *tui)
{
	const struct tui_feed *feed = tui->options.feed;
	AUTO_PROFILE struct profile *old = tui->live_profile;
	const struct entry *entry = tui_entry(tui);
	/* Who has not moved is watching the top, not the row that happened to be there. */
	bool stays_at_top = !tui->list.cursor && !(entry && entry->open);

	tui->profile = tui->live_profile = feed->take(feed->context);
	if (!old || profile_type_count(old) != profile_type_count(tui->profile))
		tui->options.selection.column = tui->profile->default_type;

	int error = tui_rebuild(tui);

	if (error)
		drop_report(tui);
	if (stays_at_top)
		tui->list.cursor = 0;
	return error;
}

static int interact(struct tui *tui)
{
	const struct tui_feed *feed = tui->options.feed;
	int error = 0;

	tui->screen.stop_fd = feed ? feed->stop_fd : -1;
	while (!error) {
		tui_draw_rows(tui);

		int key = screen_key(&tui->screen, feed && !tui->paused ? feed->news_fd : -1);

		if (key == 'q' || key == SCREEN_GONE)
			break;
		if (key == SCREEN_NEWS)
			error = take_profile(tui);
		else if (key != SCREEN_STALE && !list_move(&tui->list, key))
			tui_obey(tui, key);
	}
	return error;
}

int tui_run(const struct profile *profile, const struct tui_options *options)
{
	struct tui tui = { .options = *options, .profile = profile, .search = xstrdup("") };
	struct report_options *report = &tui.options.report;

	/* What keeps a printed report short is not needed where all starts closed. */
	if (report->brief)
		report->percent_limit = report->least_branch_percent = 0;
	report->brief = false;
	tui.options.selection.column = profile ? profile->default_type : 0;

	int error = (profile ? tui_rebuild(&tui) : take_profile(&tui)) ?: screen_open(&tui.screen);

	if (!error) {
		error = interact(&tui);
		screen_close(&tui.screen);
	}
	drop_report(&tui);
	expanded_rows_deinit(&tui.expanded_rows);
	while (arrlen(tui.zooms))
		zoom_remove(tui.zooms, 0);
	arrfree(tui.zooms);
	profile_destroy(tui.live_profile);
	free(tui.search);
	return error;
}
