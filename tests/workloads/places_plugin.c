/* For places.c. NAME is the function that does the work, and FRAME_BYTES its frame's size. */
#ifndef NAME
#define NAME in_plugin
#define FRAME_BYTES 8
#endif

__attribute__((noinline)) void NAME(void (*work)(void))
{
	volatile char frame[FRAME_BYTES];

	frame[0] = 0;
	work();
	frame[1] = frame[0];
}

void plugin_run(void (*work)(void))
{
	NAME(work);
}
