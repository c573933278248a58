#include "tui/report_screen.h"

#include "base/containers.h"
#include "tui/summary_screen.h"

/* Columns are as wide as the heaviest rows need. */
#define FITTED_ROWS 500

const struct entry *report_screen_entry(const struct report_screen *view)
{
	const struct entry *entries = view->expanded_rows.entries;

	return arrlen(entries) ? &entries[MIN(view->list.cursor, arrlenu(entries) - 1)] : NULL;
}

static void fit_columns(struct report_screen *view)
{
	const struct report *report = view->report;
	size_t fitted = 0;

	view->columns =
		(struct key_columns){ &report->options.rows.keys, view->options.text.full_names };
	array_for_each(entry, report->options.hierarchy ? NULL : view->expanded_rows.entries) {
		const struct display_name *cells[MAX_SORT_KEYS];

		if (entry->kind != ENTRY_ROW)
			continue;
		histogram_cells(entry->line->histogram, entry->line->row, cells);
		key_columns_fit(&view->columns, cells);
		if (++fitted == FITTED_ROWS)
			break;
	}
}

void report_screen_apply_search(struct report_screen *view)
{
	expanded_rows_attach(&view->expanded_rows, view->report, view->search);
	fit_columns(view);
}

static void drop_report(struct report_screen *view)
{
	expanded_rows_detach(&view->expanded_rows);
	report_destroy(TAKE(view->report));
	selection_destroy(TAKE(view->selection));
	free(TAKE(view->header));
	listing_deinit(&view->summary_preview);
}

static int select_samples(const struct report_screen *view, struct interval time,
			  struct selection **selection)
{
	const struct histogram_options *rows = &view->options.report.rows;
	struct selection_options options = view->options.selection;

	options.time = time;
	options.filter = zoom_filter(view->zooms, options.filter);
	options.filter.self_only = !rows->children && !sort_keys_have_edges(&rows->keys);
	return selection_create(view->profile, &options, selection);
}

void report_screen_count_strip(struct report_screen *view)
{
	struct interval range = view->options.selection.time;
	AUTO_SELECTION struct selection *of_axis = NULL;

	if (!time_strip_exists(&view->strip) || time_strip_is_counted(&view->strip))
		return;
	if (range.start_ms < range.end_ms && select_samples(view, view->strip.axis, &of_axis))
		return;
	time_strip_count(&view->strip, of_axis ?: view->selection);
	time_strip_place(&view->strip, range);
}

int report_screen_rebuild(struct report_screen *view)
{
	time_strip_forget(&view->strip);
	return report_screen_rebuild_rows(view);
}

int report_screen_rebuild_rows(struct report_screen *view)
{
	const struct entry *entry = report_screen_entry(view);
	uint64_t key = entry ? entry->key : 0;
	struct selection *selection;
	int error = select_samples(view, view->options.selection.time, &selection);

	if (error)
		return error;
	if (selection->count_column < 0 && view->options.report.graph.value == VALUE_COUNT)
		view->options.report.graph.value = VALUE_PERIOD;
	drop_report(view);
	view->selection = selection;
	view->header = wording_summary(selection);
	view->report = report_create(selection, &view->options.report);
	report_screen_apply_search(view);
	view->list.cursor = expanded_rows_find(&view->expanded_rows, key, 0);
	return 0;
}

int report_screen_update(struct report_screen *view)
{
	const struct tui_live_source *live = view->options.live;
	AUTO_PROFILE struct profile *old = view->live_profile;
	const struct entry *entry = report_screen_entry(view);
	/* Who has not moved is watching the top, not the row that happened to be there. */
	bool stays_at_top = !view->list.cursor && !(entry && entry->open);

	view->profile = view->live_profile = live->take(live->context);
	if (!old || profile_type_count(old) != profile_type_count(view->profile))
		view->options.selection.column = view->profile->default_type;

	int error = report_screen_rebuild(view);

	if (error)
		drop_report(view);
	if (stays_at_top)
		view->list.cursor = 0;
	return error;
}

int report_screen_init(struct report_screen *view, struct screen *screen,
		       const struct profile *profile, const struct tui_options *options)
{
	struct report_options *report = &view->options.report;

	*view = (struct report_screen){ screen, *options, .profile = profile,
					.search = xstrdup("") };
	/* What keeps a printed report short is not needed where all starts closed. */
	if (report->brief)
		report->percent_limit = report->least_branch_percent = 0;
	report->brief = false;
	view->options.selection.column = profile ? profile->default_type : 0;
	if (!profile)
		return report_screen_update(view);
	time_strip_init(&view->strip, profile);

	int error = report_screen_rebuild(view);

	if (!error)
		view->summary_preview = summary_preview(view->selection);
	return error;
}

void report_screen_deinit(struct report_screen *view)
{
	drop_report(view);
	expanded_rows_deinit(&view->expanded_rows);
	while (arrlen(view->zooms))
		zoom_remove(view->zooms, 0);
	arrfree(view->zooms);
	profile_destroy(view->live_profile);
	time_strip_forget(&view->strip);
	free(view->search);
	arena_deinit(&view->label_keys);
}
