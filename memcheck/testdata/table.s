function histogram
	xor eax, eax
1:	movzx ecx, byte ptr [rdi+rax]
	inc dword ptr [rdx+rcx*4]
	inc rax
	cmp rax, rsi
	jne 1b
	ret
