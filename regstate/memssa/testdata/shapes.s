# The movsxd in each function is followed by what its clobber must be: a mnemonic, "phi" or
# "liveOnEntry".
	.intel_syntax noprefix
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

	.text
function diamond
	test edx, edx
	je 1f
	mov dword ptr [rsi], 1
	jmp 2f
1:	nop
2:	movsxd rax, dword ptr [rdi]	# clobber: phi
	ret

function agreeing_inputs
	and dword ptr [rip+first], 0
	test edx, edx
	je 1f
	mov dword ptr [rip+second], 1
	jmp 2f
1:	mov dword ptr [rsp-8], 2
2:	movsxd rax, dword ptr [rip+first]	# clobber: and
	ret

function loop_that_stores_elsewhere
1:	movsxd rax, dword ptr [rip+first]	# clobber: liveOnEntry
	mov [rip+second], eax
	dec edi
	jne 1b
	ret

function irreducible
	test esi, esi
	je 2f
1:	mov [rip+second], esi
2:	dec edi
	jne 1b
	movsxd rax, dword ptr [rip+first]	# clobber: liveOnEntry
	ret

function partial_overlap
	not byte ptr [rip+first+3]
	mov byte ptr [rip+first+4], 0
	movsxd rax, dword ptr [rip+first]	# clobber: not
	ret

function private_slot
	mov [rsp-8], edx
	neg dword ptr [rsp-8]
	mov [rdi], esi
	movsxd rax, dword ptr [rsp-8]	# clobber: neg
	ret

function escaped_slot
	sub rsp, 24
	mov [rsp+8], edx
	lea rdi, [rsp+8]
	call rsi
	movsxd rax, dword ptr [rsp+8]	# clobber: call
	add rsp, 24
	ret

function constant_past_a_call
	push rbx
	call rsi
	movsxd rax, dword ptr [rip+constant]	# clobber: liveOnEntry
	pop rbx
	ret

function fence
	mfence
	movsxd rax, dword ptr [rip+first]	# clobber: mfence
	ret

function two_blocks
	push rbx
	mov edi, 8
	call malloc@PLT
	mov rbx, rax
	mov edi, 8
	call malloc@PLT
	inc dword ptr [rbx]
	mov dword ptr [rax], 2
	mov dword ptr [rbx+4], 3
	movsxd rax, dword ptr [rbx]	# clobber: inc
	pop rbx
	ret

function repeated_store
	lea rdi, [rip+first-4]
	rep stosb
	movsxd rax, dword ptr [rip+first]	# clobber: stos
	ret

	.data
first:	.quad 0
second:	.quad 0
	.section .rodata
constant: .long 7
	.section .note.GNU-stack, "", @progbits
