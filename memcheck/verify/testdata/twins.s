# Each function is assembled twice: with the first choice in each pair of braces, and with the
# second. The plan for the first twin must be rejected for the second, for the cause that is given.
.intel_syntax noprefix
.macro twin name, cause
	.globl \name
	.type \name, @function
\name:
.endm

.type harmless, @function
harmless:
	ret
.type freeing, @function
freeing:
	jmp free@PLT

twin call_frees, "no claim that still holds"
	push rbx
	mov rbx, rdi
	mov byte ptr [rbx], 1
	call {harmless|freeing}
	mov byte ptr [rbx], 2
	pop rbx
	ret

twin fence, "no claim that still holds"
	mov byte ptr [rdi], 1
	{nop|mfence}
	mov byte ptr [rdi], 2
	ret

twin spin, "no claim that still holds"
	mov byte ptr [rdi], 1
	mov al, [rsi]
1:	dec ecx
	mov al, [rsi]
	{test ecx, ecx|test al, 1}
	jne 1b
	mov byte ptr [rdi], 2
	ret

twin spin_on_a_call, "no claim that still holds"
	mov byte ptr [rdi], 1
1:	dec ecx
	call 2f
	{test ecx, ecx|test eax, eax}
	jne 1b
	mov byte ptr [rdi], 2
	ret
	.type getter, @function
getter:
2:	mov eax, [rsi]
	ret

twin spin_without_store, "no claim that still holds"
	mov byte ptr [rdi], 1
	mov ax, [rsi]
1:	dec byte ptr [rsi+{0|1}]
	cmp byte ptr [rsi], 0
	jne 1b
	mov byte ptr [rdi], 2
	ret

twin partial_write, "no claim that still holds"
	mov byte ptr [rdi], 1
	or {sil|dil}, 1
	mov byte ptr [rdi], 2
	ret

twin narrow_copy, "no claim that still holds"
	mov byte ptr [rdi], 1
	mov {rsi, rdi|esi, edi}
	mov byte ptr [rsi], 2
	ret

twin one_path, "no claim that still holds"
	mov byte ptr [rdi], 1
	test esi, esi
	je 1f
	add {rsi|rdi}, 64
1:	mov byte ptr [rdi], 2
	ret

twin slot_overwritten, "no claim that still holds"
	mov [rsp-16], rdi
	mov byte ptr [rdi], 1
	mov byte ptr [rsp-{17|12}], 0
	mov rax, [rsp-16]
	mov byte ptr [rax], 2
	ret

twin slot_exposed, "no claim that still holds"
	mov [rsp-16], rdi
	mov byte ptr [rdi], 1
	lea rcx, [rsp-{8|16}]
	mov byte ptr [rcx+rsi], 0
	mov rax, [rsp-16]
	mov byte ptr [rax], 2
	ret

twin probe_not_certain, "not certain to be accessed"
	mov byte ptr [rdi], 1
	test esi, esi
	jne 2f
1:	mov byte ptr [rdi+8], 2
	ret
2:	mov byte ptr [rdi+{8|4}], 3
	ret

twin probe_before_call, "not certain to be accessed"
	mov byte ptr [rdi], 1
	{push rax|call harmless}
	mov byte ptr [rdi+8], 2
	ud2

twin step_breaks_alignment, "do not prove its claim"
	nop
1:	call [rbx]
	add rbx, {8|4}
	test eax, eax
	jne 1b
	ret

twin unaligned_move, "do not prove its claim"
	{movaps|movups} xmm0, [rdi]
	ret

twin heap_on_one_path, "may be in the heap"
	lea rax, [rsp-64]
	test esi, esi
	je 1f
	lea rax, [{rsp|rdi}-32]
1:	mov byte ptr [rax], 0
	ret

twin distance_on_stack, "may be in the heap"
	lea rax, [rsp-64]
	{add|sub} rax, rsi
	mov byte ptr [rdi+rax], 0
	ret

twin register_read_later, "called dead"
	mov byte ptr [rdi], 1
	{mov|add} ecx, 1
	ret

twin flag_read_later, "called dead"
	mov byte ptr [rdi], 1
	{add|adc} ecx, 1
	ret

twin longer_stride, "no claim that still holds"
	nop
1:	add rax, [rdi]
	add rdi, {8|16}
	dec rcx
	jne 1b
	ret

twin one_more_iteration, "no claim that still holds"
	xor eax, eax
1:	add rdx, [rdi+8*rax]
	inc rax
	cmp rax, rsi
	{jb|jbe} 1b
	ret

twin avoidable_exit, "no claim that still holds"
	xor eax, eax
1:	add rdx, [rdi+8*rax]
	lea rax, [rax+1]
	je {2f|1b}
	inc rdx
2:	cmp rax, rsi
	jne 1b
	ret

twin steps_over_limit, "no claim that still holds"
	nop
1:	add rdx, [rdi]
	add rdi, 8
	cmp rdi, rsi
	{jb|jne} 1b
	ret

twin limit_moves, "no claim that still holds"
	nop
1:	add rdx, [rdi]
	add rdi, 8
	add {rdx|rsi}, 4
	cmp rdi, rsi
	jne 1b
	ret

twin other_extension, "no claim that still holds"
	nop
1:	{movsxd rax, ecx|mov eax, ecx}
	add rdx, [rdi+8*rax]
	inc ecx
	dec rsi
	jne 1b
	ret

twin other_sign, "no claim that still holds"
	nop
1:	add rdx, [rdi]
	add rdi, 8
	add rax, 2
	cmp rax, rsi
	{jb|jl} 1b
	ret

twin exit_comes_late, "no claim that still holds"
	xor eax, eax
1:	lea rcx, [rax+{0|-1}]
	cmp rcx, rsi
	je 2f
	add rdx, [rdi+8*rax]
	inc rax
	jmp 1b
2:	ret

twin leaves_early, "ends of"
	xor eax, eax
1:	add rdx, [rdi+8*rax]
	je {3f|2f}
	inc rdx
3:	inc rax
	cmp rax, rsi
	jne 1b
2:	ret

twin wider_index, "no claim that still holds"
	nop
1:	and eax, {15|31}
	add rax, [rdi+8*rax]
	dec rsi
	jne 1b
	ret

twin frees_in_loop, "no claim that still holds"
	nop
1:	add rbp, [rbx]
	call {harmless|freeing}
	add rbx, 8
	dec r12
	jne 1b
	ret

twin longer_rows, "no claim that still holds"
	nop
1:	xor eax, eax
2:	add rdx, [rdi+8*rax]
	inc rax
	cmp rax, {100|101}
	jne 2b
	add rdi, rsi
	dec rcx
	jne 1b
	ret

twin more_rows, "no claim that still holds"
	nop
1:	xor eax, eax
2:	add rdx, [rdi+8*rax]
	inc rax
	cmp rax, 100
	jne 2b
	add rdi, rsi
	dec rcx
	{jne|jns} 1b
	ret

# The loop starts at a small number, from a slot that is also used as a whole word.
twin half_of_a_slot, "no claim that still holds"
	mov [rsp-8], rdx
	mov rdx, [rsp-8]
	mov dword ptr [rsp-8], 120
	test esi, esi
	je 1f
	mov dword ptr [rsp-8], {128|-128}
1:	movsxd rcx, dword ptr [rsp-8]
	lea eax, [rcx+7]
	cdqe
	lea rdi, [rdi+4*rax]
2:	add edx, [rdi+4*rcx]
	inc rcx
	cmp ecx, 256
	jl 2b
	mov eax, [rsp-8]
	ret

twin test_in_each_arm, "no claim that still holds"
	nop
1:	mov al, [rdi]
	inc rdi
	cmp al, 9
	jle 2f
	mov byte ptr [rdi-1], 0
	cmp rdi, rsi
	jne 1b
	ret
2:	cmp {rsi|rdx}, rdi
	jne 1b
	ret

twin two_limits, "no claim that still holds"
	nop
1:	movups xmm0, [rsi]
	movups [rdi], xmm0
	inc rsi
	inc rdi
	cmp rsi, rdx
	{jae|ja} 2f
	cmp rdi, rcx
	jb 1b
2:	ret

twin pointers_meet, "no claim that still holds"
	nop
1:	mov eax, [rdi]
	mov [rsi], eax
	add rdi, 4
	sub rsi, 4
	cmp rdi, rsi
	{jb|jbe} 1b
	ret

twin one_pointer_is_slower, "no claim that still holds"
	nop
1:	mov eax, [rdi]
	mov [rsi], eax
	add rdi, 4
	sub rsi, {4|2}
	cmp rdi, rsi
	jb 1b
	ret

twin trailing_index, "no claim that still holds"
	lea rdx, [rsi+1]
	add rsi, {0|1}
	jmp 2f
1:	inc rdx
2:	add eax, [rdi+4*rsi]
	mov rsi, rdx
	cmp rdx, rcx
	jne 1b
	ret

twin path_around_the_tests, "no claim that still holds"
	jmp 1f
3:	inc rdi
1:	mov al, [rdi]
	cmp al, 9
	jle 2f
	{jl 2f|jg 3b}
	mov byte ptr [rdi], 0
	cmp rdi, rsi
	jne 3b
	ret
2:	cmp rsi, rdi
	jne 3b
	ret

twin another_way_out_of_an_arm, "ends of"
	nop
1:	mov al, [rdi]
	inc rdi
	cmp al, 9
	jle 2f
	{jl 2f|jo 3f}
	cmp rdi, rsi
	jne 1b
	ret
2:	cmp rsi, rdi
	jne 1b
3:	ret

twin counter_in_half_a_slot, "no claim that still holds"
	sub rsp, 8
	mov qword ptr [rsp], rdx
	add rsi, [rsp]
	mov dword ptr [rsp], 0
1:	mov eax, [rsp]
	test byte ptr [rdi+rax*8], 1
	je 2f
	add dword ptr [rsp], 1
	cmp dword ptr [rsp], 100
	jne 1b
	pop rax
	ret
2:	add dword ptr [rsp], {1|3}
	cmp dword ptr [rsp], 100
	jne 1b
	pop rax
	ret
