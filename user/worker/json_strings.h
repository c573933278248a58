/* Picks strings out of JSON text. It runs in the worker. */
#pragma once

#include "worker/channel.h"

/*
 * @request holds a text and then JSON pointers, each ended by a zero. Returns an stb_ds array with
 * a string for each pointer, empty where the value that starts the text has none there.
 */
char *json_strings_find(const struct message *request);
