/* What a server knows us by. No message ever quotes it. */
#pragma once

#define CREDENTIALS_VARIABLE "STACKTALLY_PUSH_CREDENTIALS"

/* At most one is set. */
struct credentials {
	char *token;
	/* USER:PASSWORD */
	char *login;
};

/*
 * From the file at @path, or where that is NULL from CREDENTIALS_VARIABLE, if it is set. Words its
 * own failure, and then leaves @credentials as they were.
 */
int credentials_read(const char *path, struct credentials *credentials);
void credentials_deinit(struct credentials *credentials);
