# Functions without unwind data.
	.include "testdata/macros.inc"

#= root:
	begin root
	call called
	lea rax, [rip + aligned]
	lea rax, [rip + looks_like_ret]
	ret
	end

#= tail_called:
tail_called:
	ret
#= called: leaves for tail_called
called:	jmp tail_called
#= relocated:
relocated:
	ret

#= skipped looks_like_ret: data, or code that nothing is known to reach
	.p2align 4
looks_like_ret:
	.byte 0xc3, 0x6c, 0x06, 0x07

# Only the branch below reaches this code.
#= unaligned:
	.p2align 4
unaligned:
	movups xmm0, [rdi]
	ret
#= aligned: leaves for unaligned
aligned:
	test dil, 15
	jnz unaligned
	ret

	.data
	.quad relocated
