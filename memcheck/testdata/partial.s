function rare_call
	push rbx
	mov rbx, rdi
	cmp byte ptr [rbx], 0
	je 1f
	call rsi
1:	mov byte ptr [rbx], 1
	pop rbx
	ret
