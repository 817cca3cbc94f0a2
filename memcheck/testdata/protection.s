# Stores to the stack and to a variable cannot change code. One to a function does, and so may one with an index.
function spaces
	lea rax, [rsp-64]
	mov [rax+rdi*4], esi
	mov [rip+variable], esi
	lea rax, [rip+variable]
	mov [rax+rdi*4], esi
	mov byte ptr [rip+merged], 0xc3
	ud2

# The first guard claims the later stores, even one that may not happen.
function merged
	mov [rdi], esi
	mov eax, [rdx]
	mov [rdi+200], esi
	test eax, eax
	je 1f
	mov [rdi-8], esi
1:	mov [rdi+0x10000], esi
	ud2

# The callee may load a library.
function across_a_call
	mov [rbx], esi
	call rax
	mov [rbx], esi
	ud2

function hoisted
	xor eax, eax
1:	mov rsi, [rsi]
	test rsi, rsi
	je 2f
	mov [rdi+8], rsi
	jmp 1b
2:	ud2

# The range serves both kinds of check.
function counted
	xor eax, eax
1:	mov [rdi+rax*4], edx
	add rax, 1
	cmp rax, rsi
	jne 1b
	ud2

function repeated
	rep stosb
	ud2

	.bss
variable:
	.zero 64
