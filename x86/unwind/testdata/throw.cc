// Prints what happens to exceptions of many kinds. The last ends in std::terminate.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <vector>

#define NOINLINE __attribute__((noinline))

struct Noisy {
  int id;
  ~Noisy() { printf("destroy %d\n", id); }
};
struct Base {};
struct Derived : Base {};

NOINLINE void raise(int kind) {
  Noisy n{kind};
  switch (kind) {
  case 0: throw 7;
  case 1: throw Derived();
  case 2: std::vector<int>().at(1); break;
  case 3: throw 1.5;
  }
}

// Its arguments are pushed, so the landing pad needs DW_CFA_GNU_args_size.
NOINLINE void many(long a, long b, long c, long d, long e, long f, long g, long h) { raise(a + b + c + d + e + f + g - h); }

// Its stack is realigned, so gcc describes the frame with expressions.
NOINLINE void realigned(int kind) {
  alignas(64) char line[64];
  char *more = (char *)__builtin_alloca(kind + 16);
  Noisy n{snprintf(line, 64, "%d", kind) + snprintf(more, 16, "x")};
  many(kind, kind, kind, kind, kind, kind, kind, 6 * kind);
}

NOINLINE void sort(int kind) {
  try {
    try {
      many(kind, kind, kind, kind, kind, kind, kind, 6 * kind);
    } catch (int n) {
      printf("int %d\n", n);
      realigned(kind + 1);
    }
  } catch (Base &) {
    puts("base");
  } catch (std::exception &) {
    puts("exception");
  } catch (...) {
    puts("other");
  }
}

NOINLINE void specified(int kind) throw(int, Base) { raise(kind); }
NOINLINE void silent(int kind) noexcept { raise(kind); }

int main(int argc, char **) {
  for (int kind = argc - 1; kind < 5; kind++) sort(kind);
  std::set_unexpected([] { puts("unexpected"); throw 9; });
  for (int kind = argc - 1; kind < 4; kind++) {
    try { specified(kind); } catch (int n) { printf("allowed %d\n", n); } catch (...) { puts("allowed"); }
  }
  std::set_terminate([] { puts("terminate"); exit(0); });
  void (*volatile unchecked)(int) = silent;
  try { unchecked(argc); } catch (...) { puts("escaped"); }
  return 1;
}
