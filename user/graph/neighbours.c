#include "graph/neighbours.h"

struct call_graph *call_graph_around(const struct selection *selection, const struct term *function)
{
	const term_id *terms = glossary_frame_terms(selection->glossary, ASPECT_FUNCTION);
	AUTO_FREE bool *frames = xcalloc(selection->profile->frames.count, sizeof(*frames));
	struct selection narrowed = *selection;

	for (frame_id frame = 0; frame < selection->profile->frames.count; frame++)
		frames[frame] = terms[frame] == function->id;
	narrowed.row_frames = frames;

	struct call_graph *graph = call_graph_create(&narrowed);

	graph->selection = selection;
	return graph;
}
