function tag
	movzx eax, byte ptr [rdi+8]
	ud2

# Nothing suggests that this word is aligned, so its last byte is still probed in memory.
function word
	mov eax, [rdi]
	ud2

# These loads cannot run again, or stand where the flags are live.
function unsuited
	movzx edi, byte ptr [rdi]
	cmp eax, 1
	mov rsi, rdx
	movzx ecx, byte ptr [rsi+rdi]
	sete al
	ud2
