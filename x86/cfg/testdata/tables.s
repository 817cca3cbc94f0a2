	.include "testdata/macros.inc"

	.macro offsets name, targets:vararg
	.section .rodata
	.p2align 2
\name:	.irp target, \targets
	.long \target - \name
	.endr
	.text
	.endm

	.macro dispatch base
	movsxd rax, dword ptr [\base + rdi*4]
	add rax, \base
	jmp rax
	.endm

#= guarded: table guarded_table bounded -> g0 g1 g0
	begin guarded
	cmp edi, 2
	ja g1
	mov edi, edi
	lea rdx, [rip + guarded_table]
	dispatch rdx
g0:	inc eax
g1:	ret
	end
	offsets guarded_table, g0, g1, g0, g1

# The comparison says nothing of the upper half of rdi.
#= half_guarded: table half_table -> h0 h1 h0
	begin half_guarded
	cmp edi, 1
	ja h1
	lea rdx, [rip + half_table]
	dispatch rdx
h0:	inc eax
h1:	ret
	end
	offsets half_table, h0, h1, h0

# One path goes round the comparison.
#= bypassed: table bypassed_table -> b0 b1
	begin bypassed
	test esi, esi
	jz 1f
	cmp rdi, 1
	ja b1
1:	lea rdx, [rip + bypassed_table]
	dispatch rdx
b0:	inc eax
b1:	ret
	end
	offsets bypassed_table, b0, b1

#= spilled: table spilled_table bounded -> s0 s1
	begin spilled
	sub rsp, 24
	lea rax, [rip + spilled_table]
	mov [rsp + 8], rax
s0:	push rdi
	mov [rsp + 8], rdi
	call guarded
	pop rdi
	and edi, 1
	mov rcx, [rsp + 8]
	dispatch rcx
s1:	add rsp, 24
	ret
	end
	offsets spilled_table, s0, s1

# The second case changes the base, which shows only once the table has been followed.
#= disproved: local jump; entries d0 label patch, d1 label patch
	begin disproved
	lea rdx, [rip + disproved_table]
1:	dispatch rdx
d0:	ret
d1:	mov rdx, rsi
	jmp 1b
	end
	offsets disproved_table, d0, d1

#= two_bases: local jump; entries t0 label patch, t1 label patch, t2 label patch
	begin two_bases
	lea rdx, [rip + first_table]
	test esi, esi
	jz 1f
	lea rdx, [rip + second_table]
1:	dispatch rdx
t0:	ret
t1:	ret
t2:	ret
	end
	offsets first_table, t0, t1
	offsets second_table, t2, t1

#= shared_jump: table shared_table bounded -> j0 j1; table shared_table -> j0 j1
	begin shared_jump
	lea rdx, [rip + shared_table]
	and edi, 1
	mov rax, [rdx + rdi*8]
1:	inc esi
	jmp rax
j0:	mov rax, [rdx + rsi*8]
	jmp 1b
j1:	ret
	end

# The label's address is stored, so it must keep its value.
#= escapes: local jump; entries e0 label patch
	begin escapes
	lea rdx, [rip + escaping_table]
	mov rax, [rdx + rdi*8]
	jmp rax
e0:	mov [rsi], rax
	ret
	end

#= writable: local jump; entries w0 label patch
	begin writable
	lea rdx, [rip + writable_table]
	jmp [rdx + rdi*8]
w0:	ret
	end

#= of_functions: tail jump
	begin of_functions
	lea rdx, [rip + function_table]
	jmp [rdx + rdi*8]
	end

# Nothing says where the jump lands.
#= computed: local jump; entries c0 label patch, c1 label
	begin computed
	lea rax, [rip + c0]
	shl edi, 4
	add rax, rdi
	jmp rax
c0:	ret
	.p2align 4
c1:	inc eax
	ret
	end

	.section .data.rel.ro, "aw"
shared_table:	.quad j0, j1, 0
escaping_table:	.quad e0, 0
function_table:	.quad guarded, spilled, 0
	.data
writable_table:	.quad w0

# A byte could index past the table, and the next table's offsets also lead to instructions.
#= byte_index: table byte_table -> y0 y1
	begin byte_index
	movzx edi, dil
	lea rdx, [rip + byte_table]
	dispatch rdx
y0:	ret
y1:	.fill 15, 1, 0x50
	ret
	end
#= neighbour: table neighbour_table -> n0 n0
neighbour:
	.cfi_startproc
	jmp 1f
n0:	ret
1:	lea rdx, [rip + neighbour_table]
	dispatch rdx
	end
	offsets byte_table, y0, y1
	offsets neighbour_table, n0, n0

# Once disproved, a table of one entry is too short to be found again by guessing.
#= short_lived: local jump; entries only_case label patch
	begin short_lived
	lea rdx, [rip + short_table]
1:	dispatch rdx
only_case:
	mov rdx, rsi
	jmp 1b
	end
	offsets short_table, only_case
