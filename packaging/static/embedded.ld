/* The code of a converted library reaches its data by distance, so nothing may come between. */
SECTIONS {
	.embedded.code : { *(.embedded.code) }
	.embedded.data : { *(.embedded.data) }
	/* Without a gap, ld would put the program's constants in the same writable segment. */
	. += 0x4000;
} INSERT AFTER .fini;

ASSERT(ADDR(.embedded.data) == ADDR(.embedded.code) + SIZEOF(.embedded.code),
       "the embedded library's sections have moved apart")
