function accumulate
	xor eax, eax
1:	add [rdi], al
	shr esi, 1
	jnz 1b
	ret

function may_free
	push rbx
	mov rbx, rdi
1:	inc byte ptr [rbx]
	call free@PLT
	test eax, eax
	jnz 1b
	pop rbx
	ret
