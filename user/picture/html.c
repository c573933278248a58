#include "picture/html.h"

#include <resolv.h>
#include <zlib.h>

#include "base/containers.h"
#include "picture/html_data.h"

/* A multiple of 3, so that only the last line is padded. */
#define BYTES_PER_LINE 3072

static const unsigned char page[] = {
#include "page.inc"
};

static void put_base64(FILE *out, const unsigned char *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += BYTES_PER_LINE) {
		char line[BYTES_PER_LINE / 3 * 4 + 1];

		b64_ntop(bytes + at, MIN(size - at, BYTES_PER_LINE), line, sizeof(line));
		fprintf(out, "%s\n", line);
	}
}

/* No byte of the profile is written as markup, so no name can be taken for any. */
void html_write(FILE *out, const struct picture *picture)
{
	AUTO_ARRFREE unsigned char *data = html_data_encode(picture);
	uLongf size = compressBound(arrlenu(data));
	AUTO_FREE unsigned char *compressed = xmalloc(size);

	if (compress(compressed, &size, data, arrlenu(data)) != Z_OK)
		out_of_memory();
	fwrite(page, 1, sizeof(page), out);
	fputs("<script id=\"data\" type=\"application/octet-stream\">\n", out);
	put_base64(out, compressed, size);
	fputs("</script>\n", out);
}
