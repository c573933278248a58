// Nearly all calls of area() go to Square's, and never() is not called. The argument is the number
// of rounds.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace shapes
{

struct Shape {
	virtual uint64_t area(uint64_t scale) const = 0;
};

inline uint64_t stir(uint64_t sum)
{
	for (uint64_t left = 3 + (sum & 3); left; left--)
		sum = (sum ^ sum >> 13) * 0x9e3779b97f4a7c15 + left;
	return sum;
}

struct Square : Shape {
	uint64_t area(uint64_t scale) const override
	{
		return stir(scale + 1);
	}
};

struct Circle : Shape {
	uint64_t area(uint64_t scale) const override
	{
		return 3 * scale;
	}
};

} // namespace shapes

__attribute__((noinline)) static uint64_t total(const shapes::Shape *const *all, uint64_t sum)
{
	for (int i = 0; i < 100000; i++)
		sum += all[i % 64]->area(sum);
	return sum;
}

__attribute__((noinline)) int never()
{
	return puts("give the number of rounds");
}

int main(int argc, char **argv)
{
	const shapes::Square square;
	const shapes::Circle circle;
	const shapes::Shape *all[64];
	uint64_t sum = 0;

	if (argc != 2)
		return never();
	for (int i = 0; i < 64; i++)
		all[i] = i == argc ? static_cast<const shapes::Shape *>(&circle) : &square;
	for (long left = strtol(argv[1], nullptr, 10); left > 0; left--)
		sum = total(all, sum);
	printf("%lu\n", sum);
}
