// gperftools' profiler samples with libunwind, which probes memory wherever it finds no unwind tables.
#include <memory>
#include <vector>
extern "C" int ProfilerStart(const char *), ProfilerStop();

[[gnu::noinline]] static void descend(int depth) {
	auto block = std::make_unique<std::vector<int>>(10);
	asm volatile("" : : "r"(block->data()) : "memory");
	if (depth == 0) throw 0;
	descend(depth - 1);
}

int main() {
	if (!ProfilerStart("/dev/null")) return 2;
	for (int i = 0; i < 50000; i++) try { descend(3); } catch (int) {}
	ProfilerStop();
}
