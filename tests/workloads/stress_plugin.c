/* A library with one function, called NAME. */
#include "spin.h"

#ifndef NAME
#define NAME plugin_work
#endif

void NAME(void)
{
	spin(200000);
}
