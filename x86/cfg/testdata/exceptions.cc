// A switch in a loop whose handler rejoins it, so that the table's address crosses a landing pad.
volatile int sink;

struct Guard {
	~Guard() { sink = sink + 1; }
};

__attribute__((noinline)) void risky(int n) {
	Guard guard;
	if (n == 3) throw n;
	sink = n;
}

int main(int argc, char **) {
	__asm__ volatile("int3");
	for (int i = argc; i < argc + 6; i++) {
		try {
			switch (i) {
			case 1: risky(1); break;
			case 2: sink = sink * 3; break;
			case 3: risky(3); sink = 0; break;
			case 4: risky(sink + 9); risky(5); break;
			case 5: sink = sink / 7; break;
			}
		} catch (int n) {
			sink = n;
		}
	}
}
