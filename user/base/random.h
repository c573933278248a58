/* Chance, where nothing depends on its being secret. */
#pragma once

#include <stdint.h>
#include <sys/random.h>

static inline uint64_t random_up_to(uint64_t most)
{
	uint64_t number;

	return getrandom(&number, sizeof(number), GRND_INSECURE) < 0 ? most : number % (most + 1);
}
