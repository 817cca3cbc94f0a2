function matrix
	xor r8d, r8d
1:	xor eax, eax
2:	add r8, [rdi+rax*8]
	inc rax
	cmp rax, rdx
	jne 2b
	add rdi, rsi
	dec rcx
	jnz 1b
	ret

# Each row is an object of its own.
function rows
	xor r8d, r8d
1:	mov r9, [rdi]
	xor eax, eax
2:	add r8, [r9+rax*8]
	inc rax
	cmp rax, rdx
	jne 2b
	add rdi, 8
	cmp rdi, rsi
	jne 1b
	ret
