/* Spins in main > outer > inner. The work is fixed, so a busy machine gives no fewer samples. */
static volatile unsigned long sink;

__attribute__((noinline)) static void inner(void)
{
	for (int i = 0; i < 1000000; i++)
		sink++;
}

__attribute__((noinline)) static void outer(void)
{
	for (int i = 0; i < 500; i++)
		inner();
}

int main(void)
{
	outer();
	return 0;
}
