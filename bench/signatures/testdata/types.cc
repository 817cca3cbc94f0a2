// Each function is preceded by the signature that the System V ABI gives it.
#include <complex.h>
#include <string>

struct Empty {};
struct Mixed { int i; float f; double d; };
struct Floats { float xyz[3]; };
struct Big { long words[3]; };
struct __attribute__((packed)) Packed { char c; long l; };
struct Bits { unsigned low : 3, high : 9; };
struct Pair { long a, b; };
struct Owner { ~Owner(); long value; };
struct Defaulted { Defaulted(const Defaulted &) = default; double value; };
struct Derived : Floats { int tag; };
union Either { double d; long l; };
typedef float Vector __attribute__((vector_size(16)));
Owner::~Owner() {}

extern "C" {
// scalars: (rdi, rsi, xmm0, xmm1) -> rax
bool scalars(char, float, const long &, double) { return true; }
// empty: (rdi)
Empty empty(Empty, int) { return {}; }
// mixed: (rdi, xmm0) -> rax, xmm0
Mixed mixed(Mixed m) { return m; }
// floats: (xmm0, xmm1) -> xmm0, xmm1
Floats floats(Floats f) { return f; }
// big: (rdi, stack+0, stack+8, stack+16) -> rax
Big big(Big b) { return b; }
// packed: (stack+0, stack+8)
void packed(Packed) {}
// small: (rdi, rsi)
void small(Bits, Either) {}
// no_room_for_a_pair: (rdi, rsi, rdx, rcx, r8, r9, stack+0, stack+8)
void no_room_for_a_pair(int, int, int, int, int, Pair, int) {}
// by_reference: (rdi, rsi, rdx, xmm0) -> rax
Owner by_reference(Owner o, std::string s, Defaulted d) { return {o.value + s[0]}; }
// derived: (rdi, xmm0)
void derived(Derived) {}
// aligned: (stack+0, stack+8, stack+16, stack+24, stack+32, stack+40) -> st0
long double aligned(Big, long double x) { return x; }
// wide: (rdi, rsi, xmm0, xmm1) -> rax, rdx
__int128 wide(__int128 n, Vector, __float128) { return n; }
// complexes: (xmm0, xmm1, xmm2) -> xmm0, xmm1
double _Complex complexes(float _Complex, double _Complex z) { return z; }
// method: (rdi, rsi)
void method(void (Owner::*)()) {}
// variadic: (rdi, ...)
void variadic(int, ...) {}
}

int main() {}
