# A redzone does not fit between bytes 0 and 16, but does between 16 and 33.
function neighbours
	mov al, [rdi]
	mov al, [rdi+5]
	mov al, [rdi+16]
	mov al, [rdi+33]
	ret

function above_the_comparison
	cmp esi, edx
	mov al, [rdi]
	mov cl, [rdi+1]
	setl al
	ret

function flags_must_be_saved
	cmp esi, edx
	mov rdi, [rsp+8]
	mov al, [rdi]
	setl al
	ret

# A guard that moves up keeps an offset that is too large to split from its root.
function far_from_its_root
	add rdi, 0x20000000
	add rdi, rsi
	mov al, [rdi]
	setz al
	ret
