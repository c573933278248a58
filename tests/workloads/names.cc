// Templates, lambdas and deep inlining. Burns argv[1] milliseconds.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace shop
{
template <typename Key> struct Ledger {
	std::map<Key, long> totals;

	__attribute__((noinline)) long settle(std::vector<Key> keys)
	{
		std::sort(keys.begin(), keys.end(),
			  [](const Key &a, const Key &b) { return b < a; });
		for (const Key &key : keys)
			totals[key]++;
		return static_cast<long>(totals.size());
	}
};
} // namespace shop

int main(int argc, char **argv)
{
	std::clock_t end = (argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0) * 1000;
	shop::Ledger<std::string> words;
	shop::Ledger<int> numbers;

	while (std::clock() < end) {
		std::vector<std::string> texts;
		std::vector<int> values;

		for (int i = 0; i < 5000; i++) {
			values.push_back(i * 7919 % 1009);
			texts.push_back(std::to_string(values.back()));
		}
		if (words.settle(texts) != numbers.settle(values))
			return 1;
	}
	return 0;
}
