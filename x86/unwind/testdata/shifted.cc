// Throws through code that has no unwind tables of its own: glue, and a copy of a function
// that makes its call with the stack lowered. The copy's landing pad lies before it.
#include <cstdio>

asm(R"(
	.intel_syntax noprefix
	.text
original:
	.cfi_startproc
	.cfi_personality 0x3, __gxx_personality_v0
	.cfi_lsda 0x3, .Ltable
	push rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	sub rsp, 16
	.cfi_escape 0x0f, 2, 0x77, 32	# the CFA is rsp+32
	.cfi_escape 0x10, 3, 2, 0x77, 16	# rbx is saved at rsp+16
original_call:
	call thrower
original_pad:
	ud2
	.cfi_endproc

copy_pad:
	mov rbx, rax
	mov rdi, [rsp]
	call cleanup
	mov rdi, rbx
	call _Unwind_Resume
copy:
	push rbx
	sub rsp, 16
	mov qword ptr [rsp], 42
	xor ebx, ebx
	lea rsp, [rsp-144]
copy_call:
	call glue
glue:
	sub rsp, 24
glue_call:
	call thrower
glue_end:

	.section .gcc_except_table, "a"
.Ltable:
	.byte 0xff, 0xff, 1, 8
	.uleb128 original_call-original, original_pad-original_call, original_pad-original, 0
	.uleb128 original_pad-original, 2, 0, 0
	.text
	.att_syntax
)");

extern "C" void copy();
extern "C" void thrower() { throw 1; }
extern "C" void cleanup(long local) { printf("cleanup %ld\n", local); }

int main() {
  register long kept asm("rbx") = 7;
  asm volatile("" : "+r"(kept));
  try { copy(); } catch (int) { asm volatile("" : "+r"(kept)); printf("caught %ld\n", kept); }
}
