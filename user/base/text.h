/* Other people's bytes as text. main() selects the C.UTF-8 locale that these rely on. */
#pragma once

/* A copy, for the caller to free, with U+FFFD for each byte that is not valid UTF-8. */
char *text_valid_utf8(const char *bytes);

/* The same, and U+FFFD also for each control character, so that a terminal only draws it. */
char *text_printable(const char *bytes);
