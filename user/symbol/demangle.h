/* C++ and Rust symbols as they are written in source. */
#pragma once

#define PLT_SUFFIX "@plt"

/*
 * Without parameters or Rust's hash, for the caller to free. NULL for a name that is not mangled.
 */
char *demangle(const char *name);

/* A C++ function with its parameters, for the caller to free. NULL for any other name. */
char *demangle_signature(const char *name);
