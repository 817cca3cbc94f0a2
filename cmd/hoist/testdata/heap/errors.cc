#include <map>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.h"

CASE(array_past_end, OVERFLOW) { HIDE(new int[HIDE(4)])[4] = 1; KEEP(0); }
CASE(vector_past_end, OVERFLOW) { std::vector<long> v(HIDE(3)); KEEP(v[HIDE(3)] + 1); }

CASE(iterator_after_growth, USE_AFTER_FREE)
{
    std::vector<int> v(1);
    int *first = HIDE(v.data());
    v.resize(HIDE(100));
    KEEP(*first + 1);
}

CASE(dangling_c_str, USE_AFTER_FREE)
{
    const char *s = HIDE(std::string(HIDE(100), 'x').c_str());
    puts(s);
}

struct Shape {
    virtual ~Shape() {}
    virtual int sides() { return 0; }
};

CASE(virtual_call_after_delete, USE_AFTER_FREE)
{
    Shape *shape = HIDE(new Shape);
    delete HIDE(shape);
    KEEP(HIDE(shape)->sides());
}

__attribute__((noinline)) static void throw_holding(int *p)
{
    std::unique_ptr<int> owner(p);
    throw std::runtime_error("thrown");
}

CASE(freed_by_unwinding, USE_AFTER_FREE)
{
    int *p = HIDE(new int(1));
    try {
        KEEP(*p + 1);
        throw_holding(p);
    } catch (const std::exception &) {
        KEEP(*p + 1);
    }
}

CASE(delete_twice, DOUBLE_FREE) { int *p = new int; delete HIDE(p); delete HIDE(p); }
CASE(new_then_free, MISMATCH) { free(HIDE(new int)); }
CASE(malloc_then_delete, MISMATCH) { delete block(1); }
CASE(array_then_delete, MISMATCH) { delete HIDE(new char[HIDE(10)]); }
CASE(single_then_array_delete, MISMATCH) { delete[] HIDE(new long); }

CASE(containers_and_exceptions, OK)
{
    std::map<std::string, std::vector<int>> table;
    for (int i = 0; i < 500; i++) {
        try {
            table[std::to_string(i % 37) + " is long enough for the heap"].push_back(i);
            KEEP(table.begin()->second.at(i));
        } catch (const std::out_of_range &e) {
            KEEP(strlen(e.what()));
        }
    }
}

CASE(every_form_of_new, OK)
{
    struct alignas(128) Wide { char c; };
    Wide *one = HIDE(new Wide), *many = HIDE(new Wide[3]);
    if ((uintptr_t)one % 128 || (uintptr_t)many % 128)
        abort();
    delete one;
    delete[] many;
    delete HIDE(new (std::nothrow) int);
    delete[] HIDE(new (std::nothrow) int[2]);
}
