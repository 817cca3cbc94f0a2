# Each function is followed by its summary. The file is linked as a shared library.
	.intel_syntax noprefix
	.macro function name
	.type \name, @function
\name:
	.endm
	.text

function leaf	# frees nothing; clobbers rax
	lea rax, [rdi+1]
	ret

function calls_leaf	# frees nothing; clobbers rax rcx
	xor ecx, ecx
	call leaf
	ret

function frees	# may free or synchronise; clobbers what the ABI allows
	jmp free@PLT

function ping	# may free or synchronise; clobbers what the ABI allows
	call pong
	ret

function pong	# may free or synchronise; clobbers what the ABI allows
	test edi, edi
	je frees
	call ping
	ret

function recursive	# frees nothing; clobbers rdi
	dec edi
	je 1f
	call recursive
1:	ret

function system_call	# may free or synchronise; clobbers rax rcx r11
	syscall
	ret

function locked	# may free or synchronise; clobbers nothing
	lock inc dword ptr [rdi]
	ret

function fence	# may free or synchronise; clobbers nothing
	mfence
	ret

function spins	# may free or synchronise; clobbers rax
1:	mov eax, [rdi]
	test eax, eax
	je 1b
	ret

function spins_and_counts	# may free or synchronise; clobbers rax
1:	inc eax
	cmp dword ptr [rdi], 0
	je 1b
	ret

function spins_on_a_call	# may free or synchronise; clobbers rax
1:	call .Lready
	test eax, eax
	je 1b
	ret

function ready	# frees nothing; clobbers rax
.Lready:
	mov eax, [rdi]
	ret

function counts_in_memory	# frees nothing; clobbers rax
1:	mov rax, [rdi]
	inc dword ptr [rax]
	mov rax, [rdi]
	cmp [rax], esi
	jl 1b
	ret

function descends	# frees nothing; clobbers rdi
.Ldescends:
	mov rdi, [rdi]
	test rdi, rdi
	je 1f
	call .Ldescends
1:	ret

function scans	# frees nothing; clobbers rdi
1:	inc rdi
	cmp byte ptr [rdi], 0
	jne 1b
	ret

function indirect	# may free or synchronise; clobbers what the ABI allows
	jmp rdi

	.globl interposable
function interposable	# frees nothing; clobbers nothing
	ret

function calls_interposable	# may free or synchronise; clobbers what the ABI allows
	call interposable@PLT
	ret

function calls_builtins	# frees nothing; clobbers what the ABI allows
	call strlen@PLT
	call [rip+memcpy@GOTPCREL]
	jmp __errno_location@PLT

function calls_qsort	# may free or synchronise; clobbers what the ABI allows
	jmp qsort@PLT

function dies	# never returns
	call frees
	call abort@PLT

function asserts	# frees nothing; clobbers nothing
	test edi, edi
	je 1f
	ret
1:	call dies

function returns_twice	# may free or synchronise; clobbers what the ABI allows
	call _setjmp@PLT
	test eax, eax
	je 1f
	ret
1:	call dies

function restores	# frees nothing; clobbers rax
	push rbp
	mov rbp, rsp
	push rbx
	and rsp, -32
	sub rsp, rdi
	call breaks_the_abi
	mov rbx, [rbp-8]
	leave
	ret

function breaks_the_abi	# frees nothing; clobbers rax rbx
	mov ebx, 1
	mov eax, ebx
	ret

function passes_the_damage_on	# frees nothing; clobbers rax rbx
	call breaks_the_abi
	ret

function saves_too_late	# frees nothing; clobbers rax rbx
	call breaks_the_abi
	push rbx
	pop rbx
	ret

function swaps	# frees nothing; clobbers rbx r12
	push rbx
	push r12
	pop rbx
	pop r12
	ret

function restores_on_one_path	# frees nothing; clobbers rbx
	mov [rsp-8], rbx
	xor ebx, ebx
	test edi, edi
	je 1f
	mov rbx, [rsp-8]
1:	ret

function overwrites_its_save	# frees nothing; clobbers rbx
	push rbx
	inc qword ptr [rsp]
	pop rbx
	ret

function switches_stack	# may free or synchronise; clobbers what the ABI allows
	mov rsp, [rdi]
	ret

function returns_elsewhere	# may free or synchronise; clobbers what the ABI allows
	mov [rsp], rdi
	ret

function takes_carry	# frees nothing; clobbers rax; takes flags {cf}
	adc rax, rdi
	ret

function forwards_carry	# frees nothing; clobbers rax; takes flags {cf}
	call takes_carry
	ret

function gives_carry	# frees nothing; clobbers nothing; gives flags {cf}
	cmp rdi, rsi
	ret

function returns_carry	# frees nothing; clobbers nothing; gives flags {cf}
	jmp gives_carry

function keeps_carry	# frees nothing; clobbers nothing; takes flags {cf}; gives flags {cf}
	ret

function uses_carry	# frees nothing; clobbers rax
	call returns_carry
	call keeps_carry
	setc al
	ret

function checked_malloc	# frees nothing; clobbers what the ABI allows; returns a fresh block of rdi bytes
	sub rsp, 8
	call malloc@PLT
	test rax, rax
	je 1f
	add rsp, 8
	ret
1:	call dies

function wraps_a_wrapper	# frees nothing; clobbers what the ABI allows; returns a fresh block of rsi bytes
	mov rdi, rsi
	jmp checked_malloc

function zeroed	# frees nothing; clobbers what the ABI allows; returns a fresh block of rsi*rdi bytes or null
	jmp calloc@PLT

function remembers_its_block	# frees nothing; clobbers what the ABI allows
	call malloc@PLT
	mov [rip+latest], rax
	ret

function shrinks_its_block	# frees nothing; clobbers what the ABI allows
	dec rdi
	jmp malloc@PLT

function news	# may free or synchronise; clobbers what the ABI allows; returns a fresh block of rdi bytes
	jmp _Znwm@PLT

function calls_skipped_code	# may free or synchronise; clobbers rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 vector mask x87
	sub rsp, 8
	call undecodable
	add rsp, 8
	ret

function undecodable
	nop
	.byte 0x06
	ret

function valloc	# frees nothing; clobbers nothing
	ret

	.lcomm latest, 8
	.section .note.GNU-stack, "", @progbits
