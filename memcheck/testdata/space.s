function derived
	lea rax, [rsp-64]
	mov [rax+rsi*4], ecx
	lea rdx, [rip+table]
	mov ecx, [rdx+rsi*4]
	cmovne rdx, rdi
	mov cl, [rdx]
	ret

# A counter that is subtracted is no pointer.
function counted_back
	xor r8d, r8d
1:	add r8, -64
	dec rdi
	jne 1b
	neg r8
	test rsi, rsi
	je 2f
	xor r8d, r8d
2:	sub rdx, r8
	lea rax, [rsp-64]
	add rdx, rax
	mov [rdx], ecx
	ret

	.local table
	.comm table, 64
