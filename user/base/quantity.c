#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct unit {
	const char *suffix;
	double factor;
};

static const struct unit time_units[] = {
	{ "", 1e9 },   { "ns", 1 },	{ "us", 1e3 },	 { "ms", 1e6 },	   { "s", 1e9 },
	{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, {},
};

static const struct unit size_units[] = {
	{ "", 1 },	  { "b", 1 },	     { "k", 0x1p10 },
	{ "kb", 0x1p10 }, { "kib", 0x1p10 }, { "m", 0x1p20 },
	{ "mb", 0x1p20 }, { "mib", 0x1p20 }, { "g", 0x1p30 },
	{ "gb", 0x1p30 }, { "gib", 0x1p30 }, { "t", 0x1p40 },
	{ "tb", 0x1p40 }, { "tib", 0x1p40 }, {},
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

int parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
	char *end;

	text = skip_blanks(text);
	errno = 0;
	uint64_t parsed = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *skip_blanks(end) || errno || parsed < least ||
	    parsed > most)
		return -EINVAL;
	*value = parsed;
	return 0;
}

static int parse_with_unit(const char *text, const struct unit *units, uint64_t *value)
{
	char *end;

	text = skip_blanks(text);
	double number = strtod(text, &end);

	/* strtod() also takes signs, hexadecimal and "inf". */
	if (end == text || end != text + strspn(text, "0123456789."))
		return -EINVAL;
	for (const struct unit *unit = units; unit->suffix; unit++) {
		if (strcasecmp(skip_blanks(end), unit->suffix) == 0 &&
		    number * unit->factor < 0x1p63) {
			*value = llround(number * unit->factor);
			return 0;
		}
	}
	return -EINVAL;
}

int parse_duration(const char *text, uint64_t *nanoseconds)
{
	return parse_with_unit(text, time_units, nanoseconds);
}

int parse_size(const char *text, uint64_t *bytes)
{
	return parse_with_unit(text, size_units, bytes);
}

int parse_percent(const char *text, double most, double *percent)
{
	char *end;

	text += strspn(text, " \t");
	double number = strtod(text, &end);

	/* strtod() also takes signs, hexadecimal and "nan". */
	if (end == text || end != text + strspn(text, "0123456789.") || number > most ||
	    end[strspn(end, " \t%")])
		return -EINVAL;
	*percent = number;
	return 0;
}
