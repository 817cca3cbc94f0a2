// Uninitialised values in C++, and correct code that handles some.
#include "../heap/cases.h"
#include <functional>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <variant>
#include <vector>

#define UNDEFINED "use-of-uninitialized-value"
static volatile int sink;
__attribute__((noinline)) static void decide(bool condition) { if (condition) sink++; }

struct Forgetful { int set = 1, unset; Forgetful() {} virtual int get() { return unset; } };
CASE(member, UNDEFINED) { decide(HIDE(new Forgetful)->get() == 3); }
CASE(array_new, UNDEFINED) { decide(HIDE(new int[5])[4]); }
CASE(value_initialised, OK) { decide(HIDE(new int[5]())[4]); }
CASE(in_vector, UNDEFINED) { std::vector<Forgetful> v(3); v.resize(HIDE(100)); decide(v[1].unset); }
CASE(streamed, UNDEFINED) { std::ostringstream s; s << *HIDE(new int); }

__attribute__((noinline)) static void raise(int value, int depth) {
    int litter[50];
    for (int &x : litter) x = value + depth;
    KEEP(litter);
    if (depth == 0) throw Forgetful();
    raise(value, depth - 1), KEEP(0);
}
CASE(thrown, UNDEFINED) { try { raise(1, 2); } catch (Forgetful &f) { decide(f.unset); } }
CASE(unwound, OK) { for (int depth = 30; depth >= 0; depth--) try { raise(*HIDE(new int), depth); } catch (Forgetful &f) { decide(f.set); } }
CASE(library, OK) {
    std::map<std::string, std::variant<char, double, std::string>> m;
    for (int i = 0; i < 100; i++) m[std::to_string(i)] = i & 1 ? decltype(m)::mapped_type(char(i)) : std::string(i, 'x');
    auto copy = m;
    std::function<bool()> f = [=, c = 'a'] { return copy == m && c; };
    std::vector<bool> bits;
    for (int i = 0; i < 100; i++) bits.push_back(f());
    decide(bits[99] && std::optional<long>(HIDE(1)) == 1);
}
