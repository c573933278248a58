#include "agent/credentials.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define LONGEST 16384
#define BLANKS " \t\r\n"
#define BEARER "Bearer "

void credentials_deinit(struct credentials *credentials)
{
	free(TAKE(credentials->token));
	free(TAKE(credentials->login));
}

static int parse(const char *text, size_t size, const char *source, struct credentials *credentials)
{
	const char *end = text + size;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	text += strspn(text, BLANKS);

	bool is_token = strncasecmp(text, BEARER, strlen(BEARER)) == 0;

	if (is_token)
		text += strlen(BEARER) + strspn(text + strlen(BEARER), BLANKS);
	while (end > text && isspace((unsigned char)end[-1]))
		end--;

	bool is_one_line = end > text && size <= LONGEST;

	for (const char *byte = text; byte < end; byte++)
		is_one_line &= !iscntrl((unsigned char)*byte);
	if (!is_one_line)
		return log_failure(EINVAL, "%s must hold one line: a token, or USER:PASSWORD",
				   source);
	credentials_deinit(credentials);
	if (is_token || !strchr(text, ':'))
		credentials->token = xstrndup(text, end - text);
	else
		credentials->login = xstrndup(text, end - text);
	return 0;
}

int credentials_read(const char *path, struct credentials *credentials)
{
	if (!path) {
		const char *text = getenv(CREDENTIALS_VARIABLE);

		return text && *text ?
			       parse(text, strlen(text), CREDENTIALS_VARIABLE, credentials) :
			       0;
	}

	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *text = xcalloc(LONGEST + 2, 1);
	size_t size = file ? fread(text, 1, LONGEST + 1, file) : 0;

	/* The path is not shown: it may be the secret itself, given by mistake. */
	if (!file || ferror(file))
		return log_failure(errno, "cannot read the --push-credentials file: %s",
				   strerror(errno));
	return parse(text, size, path, credentials);
}
