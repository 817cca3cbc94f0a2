// C++ exceptions, which need the translated unwind and exception tables.
#include "cases.h"
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

struct Noisy {
	~Noisy() { printf("unwound %d\n", touch()); }
};

static OPAQUE int fails(int depth) {
	Noisy noisy;
	return depth ? fails(depth - 1) : std::vector<int>(2).at(5);
}

static void exceptions() {
	try {
		fails(2);
	} catch (const std::out_of_range &) {
		puts("caught");
	}
}

static void containers() {
	std::map<std::string, std::vector<long>> lists;
	for (int i = 0; i < 300; i++) lists["a rather long key " + std::to_string(i % 7)].push_back(i);
	std::vector<long> exact(lists.begin()->second);
	printf("%ld\n", exact.data()[exact.size() - 1 + slip]);
}

static void too_large() {
	try {
		char *volatile block = new char[1ul << 46 << !slip];
		printf("%p\n", block);
	} catch (const std::bad_alloc &) {
		printf("refused %d\n", touch());
	}
}

MAIN(CASE(exceptions), CASE(containers), CASE(too_large))
