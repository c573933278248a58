/* Function names without their template arguments. */
#pragma once

/* "std::map<int, T>::at" gives "std::map<...>::at". The caller frees. */
char *short_name(const char *name);
