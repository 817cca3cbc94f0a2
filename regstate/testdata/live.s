function registers
	mov eax, 1                  # dead: rax rcx
	xor ecx, ecx                # dead: rcx
	mov dl, 1                   # dead: none
	call rsi                    # dead: none
	mov r11, rax                # dead: r11
	ret                         # dead: none

function flags
	cmp edi, esi                # flags: none
	mov eax, 1                  # flags: cf zf
	je 1f
	inc eax                     # flags: cf
	adc eax, 0
1:	call rdx                    # flags: none
	ret                         # flags: none

function around_a_loop
	clc
1:	adc rax, [rdi]              # flags: cf
	lea rdi, [rdi+8]            # flags: cf
	dec ecx
	jnz 1b                      # flags: cf zf
	ret
