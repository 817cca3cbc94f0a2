// Correct C++ whose temporaries, which DWARF does not describe, share their slots with variables or hold them.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

static volatile long unknown;
static unsigned long sum;
[[gnu::noinline]] static long hidden(long n) { unknown = n; return unknown; }
[[gnu::noinline]] static void fill(void *p, size_t n) { memset(p, 1, hidden(n)); }

struct Part { char bytes[24]; Part() { fill(bytes, sizeof bytes); } Part(const Part &p) { memcpy(bytes, p.bytes, hidden(24)); } };
struct Whole { Part a, b; };
[[gnu::always_inline]] static inline Part part() { Part named; fill(&named, sizeof named); return named; }
[[gnu::noinline]] static void whole(Whole &&w) { fill(&w, sizeof w); }

[[gnu::noinline]] static void temporaries(long n) {
	char late[20];
	sum += std::string(n, 'x').append("tail").size();
	whole(Whole{part(), part()});
	{ std::ostringstream out; out << n << ' ' << 1.5; sum += out.str().size(); }
	for (long v : {1L, 2L, n, 4L, 5L, 6L, 7L}) sum += v;
	fill(late, sizeof late);
}

[[gnu::noinline]] static void throws(long i) {
	int a[20], b[20];
	std::string held(30, 'x');
	fill(a, sizeof a), fill(b, sizeof b);
	try {
		sum += std::to_string(a[i - 20] + b[i - 20]).size();
		throw std::runtime_error(held);
	} catch (const std::exception &e) {
		std::array<char, 31> copy;
		sum += strlen(strcpy(copy.data(), e.what())) + b[i - 20];
	}
}

int main() {
	for (long i = 20; i < 40; i++) temporaries(hidden(i - 18)), throws(hidden(i));
	int numbers[40], other[40];
	for (int i = 0; i < 40; i++) numbers[i] = i * 7 % 40;
	std::sort(numbers, numbers + hidden(40), std::greater<>());
	std::reverse_copy(numbers, numbers + hidden(40), other);
	std::copy_backward(other, other + hidden(39), numbers + 40);
	std::make_heap(other, other + hidden(40));
	printf("%lu %d %d\n", sum, numbers[39], other[0]);
}
