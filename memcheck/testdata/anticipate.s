# Byte 8 is certain to be read, and byte 12 is not.
function diamond
	mov al, [rdi]
	mov al, [rdi+4]
	test esi, esi
	je 1f
	mov cl, [rdi+12]
1:	mov dl, [rdi+8]
	ret

# The callee may never return, so nothing after it is certain.
function not_past_a_call
	mov al, [rdi]
	test esi, esi
	je 1f
	call harmless
1:	mov dl, [rdi+8]
	ret

function harmless
	ret
