// stacks MILLISECONDS: containers, streams, threads and exceptions.
#include <algorithm>
#include <ctime>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static volatile size_t sink;

static void work(long milliseconds)
{
	while (std::clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
		std::map<std::string, std::vector<double>> groups;

		for (int i = 0; i < 2000; i++) {
			std::ostringstream key;

			key << i * 7919 % 101 << '-' << i % 7 / 3.0;
			groups[key.str()].push_back(i * 31 % 17);
		}
		for (auto &group : groups) {
			std::sort(group.second.begin(), group.second.end());
			try {
				if (group.first.size() > 10)
					sink = std::stoi("x" + group.first);
			} catch (const std::invalid_argument &) {
				sink = 0;
			}
		}
	}
}

int main(int, char **argv)
{
	std::thread other(work, std::stol(argv[1]));

	work(std::stol(argv[1]));
	other.join();
}
