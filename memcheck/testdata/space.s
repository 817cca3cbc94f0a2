function derived
	lea rax, [rsp-64]
	mov [rax+rsi*4], ecx
	lea rdx, [rip+table]
	mov ecx, [rdx+rsi*4]
	cmovne rdx, rdi
	mov cl, [rdx]
	ret

	.local table
	.comm table, 64
