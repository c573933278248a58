#include "picture/picture.h"

#include <math.h>
#include <string.h>
#include <wchar.h>
#include <xxhash.h>

#include "base/text.h"
#include "profile/facts.h"
#include "view/wording.h"

#define WHITE 0xffffff
#define SHADE_COUNT 8
#define PALEST_SHADE 0.4
#define SCOPE "::"
#define ELLIPSIS "\u2026"

const struct palette_entry *picture_palette_entry(enum category category)
{
	static const struct palette_entry palette[CATEGORY_COUNT] = {
		[CATEGORY_USER] = { "user", 0xf5a54a },
		[CATEGORY_INLINED] = { "inlined", 0xefd96b },
		[CATEGORY_KERNEL] = { "kernel", 0x6fb1ea },
		[CATEGORY_JIT] = { "JIT", 0x6cc793 },
		[CATEGORY_OTHER] = { "other", 0xc2c6cc },
		[CATEGORY_GREW] = { "grew", 0xf4645a },
		[CATEGORY_SHRANK] = { "shrank", 0x4f9df0 },
		[CATEGORY_UNCHANGED] = { "no clear change", 0xd9dbdf },
		[CATEGORY_WOKEN_BY] = { "woken by", 0x8a919c },
		[CATEGORY_WAKER] = { "waker's stack", 0x5fd4c2 },
#define RUNTIME_ENTRY(name, room, mapping, ...) \
	[CATEGORY_RUNTIME + RUNTIME_##name] = { __VA_ARGS__ },
		FOR_EACH_RUNTIME(RUNTIME_ENTRY)
	};

	return &palette[category];
}

enum category picture_category(const struct display_name *display_name)
{
	switch (display_name->kind) {
	case CODE_USER:
		return display_name->inlined ? CATEGORY_INLINED : CATEGORY_USER;
	case CODE_KERNEL:
		return CATEGORY_KERNEL;
	case CODE_JIT:
		return CATEGORY_JIT;
	case CODE_RUNTIME:
		return CATEGORY_RUNTIME + mapping_runtime(display_name->dso);
	default:
		return CATEGORY_OTHER;
	}
}

enum category picture_waker_category(const struct display_name *display_name)
{
	return strcmp(display_name->text, FRAME_NAME_WOKEN_BY) ? CATEGORY_WAKER : CATEGORY_WOKEN_BY;
}

uint32_t picture_blend(uint32_t from, uint32_t to, double amount)
{
	uint32_t blend = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		double start = (from >> shift) & 0xff, end = (to >> shift) & 0xff;

		blend |= (uint32_t)lround(start + (end - start) * amount) << shift;
	}
	return blend;
}

uint32_t picture_function_colour(const struct display_name *display_name, enum category category)
{
	uint32_t shade = XXH32(display_name->text, strlen(display_name->text), 0) % SHADE_COUNT;

	if (category == CATEGORY_WOKEN_BY)
		shade = 0;
	return picture_blend(picture_palette_entry(category)->colour, WHITE,
			     PALEST_SHADE * shade / SHADE_COUNT);
}

char *picture_title(const struct picture *picture)
{
	const struct selection *selection = picture->sides.after;
	const char *program = profile_fact(selection->source, FACT_PROGRAM);
	AUTO_FREE char *title =
		xasprintf("%s%s%s%s", program ?: "", program ? ": " : "", selection->event,
			  picture->sides.before ? ", before and after" : " profile");

	return text_printable(title);
}

static void append_caption(char **text, const char *prefix, const struct selection *selection)
{
	AUTO_FREE char *caption = wording_summary(selection);
	char *rest = caption;

	for (const char *line; *(line = strsep(&rest, "\n"));)
		text_append(text, "%s%s\n", prefix, line);
}

char *picture_caption(const struct picture *picture)
{
	char *text = NULL;

	if (picture->sides.before)
		append_caption(&text, "Before: ", picture->sides.before);
	append_caption(&text, picture->sides.before ? "After: " : "", picture->sides.after);
	return text;
}

char *picture_format_tally(const struct selection *selection, struct tally tally)
{
	AUTO_FREE char *weight = wording_weight(selection, tally.weight);

	return xasprintf("%.2f%% (%s)", percent_of(tally.weight, selection->total.weight), weight);
}

char *picture_truncate(const char *text, int columns)
{
	size_t length = strlen(text), fitting = 0;
	int used = 0;

	for (size_t at = 0; at < length;) {
		wchar_t character;

		at += mbrtowc(&character, text + at, length - at, &(mbstate_t){});
		/* Marks of no width count too, or any number of them would fit. */
		used += MAX(wcwidth(character), 1);
		if (used > columns)
			return xasprintf("%.*s" ELLIPSIS, (int)fitting, text);
		if (used < columns)
			fitting = at;
	}
	return xstrdup(text);
}

char *picture_truncate_name(const char *name, int columns)
{
	const char *rest = name, *end = name + strlen(name), *scope;

	if (end - name <= columns)
		return xstrdup(name);
	while (end - rest >= columns && (scope = strstr(rest, SCOPE)))
		rest = scope + strlen(SCOPE);

	/* Room to spare goes to the end of the class's name: "run" alone could be anyone's. */
	if (2 * (end - rest) < columns) {
		for (rest = end - columns + 1; (*rest & 0xc0) == 0x80;)
			rest++;
	}
	/* With an ellipsis at each end, a narrow box would have no room for letters. */
	return end - rest < columns ? xasprintf(ELLIPSIS "%s", rest) :
				      picture_truncate(rest, columns);
}
