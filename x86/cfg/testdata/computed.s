# Tables that are written by hand, in code without unwind data.
	.include "testdata/macros.inc"

#= root:
	begin root
	lea rax, [rip + words]
	lea rax, [rip + borrower]
	lea rax, [rip + strided]
	ret
	end

# The index starts at 1, one target is fallen into, and one lies behind a subroutine.
#= words: local jump; entries narrow label patch, middle label patch, helper call patch, wide label patch
words:	lea r10, [rip + widths]
	tzcnt ecx, ecx
	movsx rcx, word ptr [r10 + 2*rcx - 2]
	add rcx, r10
	jmp rcx
narrow:	mov dword ptr [rdi + 8], 0
middle:	call helper
	ret
helper:	mov dword ptr [rdi + 4], 0
	ret
wide:	mov dword ptr [rdi], 0
	ret

# Its targets lie in another function.
#= borrower: tail jump
borrower:
	lea r10, [rip + shared]
	sub r10, 8
	movsxd rcx, dword ptr [r10 + 4*rcx + 8]
	lea rcx, [r10 + rcx + 8]
	jmp rcx

#= strided: local jump; entries first label patch, second label patch, trailing label
strided:
	mov rax, [rsi]
	add rax, rdx
	jz first
	jmp rax
first:	mov dword ptr [rdi], 1
second:	mov dword ptr [rdi], 2
	ret
trailing:
	mov dword ptr [rdi], 3
	ret

	.section .rodata
	.short 0
widths:	.short narrow - widths, middle - widths, wide - widths, 0
shared:	.long first - shared, second - shared, 0
