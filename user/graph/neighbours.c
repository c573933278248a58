#include "graph/neighbours.h"

struct call_graph *call_graph_around(const struct selection *selection,
				     const struct display_name *function)
{
	const display_name_id *display_names =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	AUTO_FREE bool *frames = xcalloc(selection->profile->frames.count, sizeof(*frames));
	struct selection narrowed = *selection;

	for (frame_id frame = 0; frame < selection->profile->frames.count; frame++)
		frames[frame] = display_names[frame] == function->id;
	narrowed.row_frames = frames;

	struct call_graph *graph = call_graph_create(&narrowed);

	graph->selection = selection;
	return graph;
}
