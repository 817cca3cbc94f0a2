// Releases that state a size or an alignment. AddressSanitizer gives the same verdicts.
#include <new>

#include "cases.h"

#define TYPE_MISMATCH "new-delete-type-mismatch"

struct Base { long a; };
struct Derived : Base { long b[5]; };
struct Counted { long a; ~Counted() { KEEP(a); } };
struct alignas(64) Wide { char c; };
const auto wide = std::align_val_t(64), wider = std::align_val_t(128);

CASE(no_virtual_destructor, TYPE_MISMATCH) { delete HIDE((Base *)new Derived); }
CASE(array_of_another_size, TYPE_MISMATCH) { operator delete[](HIDE(operator new[](40)), 48); }
CASE(alignment_left_out, TYPE_MISMATCH) { operator delete(HIDE(operator new(256, wide))); }
CASE(alignment_added, TYPE_MISMATCH) { operator delete[](HIDE(operator new[](256)), wide); }
CASE(another_alignment, TYPE_MISMATCH) { operator delete(HIDE(operator new(256, wide)), 256, wider); }
CASE(aligned_with_another_size, TYPE_MISMATCH) { operator delete[](HIDE(operator new[](256, wide)), 128, wide); }
CASE(array_then_free, MISMATCH) { free(HIDE(new int[HIDE(3)])); }

CASE(once_the_stack_is_known, TYPE_MISMATCH)
{
    for (int i = 0; i < HIDE(100); i++)
        operator delete(HIDE(operator new(24)), HIDE(i < 99 ? 24 : 16));
}

CASE(matching_forms, OK)
{
    delete HIDE(new Derived);
    delete[] HIDE(new Counted[HIDE(3)]);
    delete[] HIDE(new Counted[HIDE(0)]);
    delete HIDE(new Wide);
    delete[] HIDE(new Wide[HIDE(2)]);
    operator delete(HIDE(operator new(0)), size_t(0));
    operator delete(HIDE(operator new(5, wide, std::nothrow)), wide, std::nothrow);
}

CASE(after_a_failed_new, MISMATCH)
{
    KEEP(new (std::nothrow) char[HIDE(1ul << 60)]);
    delete HIDE(new int[3]);
}
