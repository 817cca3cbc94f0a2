function pointer_up
	xor eax, eax
1:	add rax, [rdi]
	add rdi, 8
	cmp rdi, rsi
	jne 1b
	ret

function index_down
	mov esi, esi
1:	mov ecx, esi
	inc dword ptr [rdi+rcx*4]
	sub esi, 1
	jns 1b
	ret

function stride_of_24
	xor eax, eax
1:	add rax, [rdi+16]
	add rdi, 24
	cmp rdi, rsi
	jne 1b
	ret

function by_threes
	xor eax, eax
1:	movsxd rcx, eax
	mov [rdi+rcx*4], eax
	add eax, 3
	cmp eax, esi
	jl 1b
	ret

function stride_in_a_register
	xor eax, eax
1:	add rax, [rdi]
	add rdi, rdx
	dec rsi
	jnz 1b
	ret

function tested_at_the_top
	mov [rsp-16], rdi
	mov dword ptr [rsp-4], 0
	jmp 2f
1:	movsxd rax, dword ptr [rsp-4]
	mov rdx, [rsp-16]
	mov [rdx+rax*4], eax
	inc dword ptr [rsp-4]
2:	cmp [rsp-4], esi
	jl 1b
	ret

function early_exit
	xor eax, eax
1:	movups xmm0, [rdi+rax]
	movups xmm1, [rdi+rax+16]
	ucomiss xmm0, xmm1
	je 2f
	add rax, 32
	cmp rax, rsi
	jb 1b
2:	ret

# The conditional access must not stretch the range below the array.
function guarded
	xor eax, eax
1:	mov ecx, [rdi+rax*4]
	test ecx, ecx
	je 2f
	mov [rdi+rax*4-4], ecx
2:	inc rax
	cmp rax, rsi
	jne 1b
	ret

function masked
	xor eax, eax
1:	vmaskmovps [rdi+rax], ymm1, ymm0
	add rax, 32
	cmp rax, rsi
	jne 1b
	ret

function test_in_each_arm
	nop
1:	mov al, [rdi]
	inc rdi
	cmp al, 9
	jle 2f
	mov byte ptr [rdi-1], 0
	cmp rdi, rsi
	jne 1b
	ret
2:	cmp rsi, rdi
	jne 1b
	ret

function remainder_of_unrolling
	and esi, 3
1:	movups xmm0, [rdi]
	addps xmm0, [rdi+16]
	addps xmm0, [rdi+32]
	movups [rdi], xmm0
	add rdi, 48
	test edx, edx
	je 2f
	dec rsi
	jnz 1b
2:	ret

function second_loop_never_lands
	lea rsi, [rdi+8*rsi+4]
2:	add rax, [rdx+8*rcx]
	dec rcx
	jnz 2b
1:	add rax, [rdi]
	add rdi, 8
	cmp rdi, rsi
	jne 1b
	ret

function each_pointer_has_its_limit
	xor eax, eax
1:	movups xmm0, [rsi]
	movups [rdi], xmm0
	add rsi, 16
	sub rdi, 16
	cmp rsi, rdx
	jae 2f
	cmp rdi, rcx
	jae 1b
2:	ret

function pointers_meet
	nop
1:	mov eax, [rdi]
	mov [rsi], eax
	add rdi, 4
	sub rsi, 4
	cmp rdi, rsi
	jb 1b
	ret

function trailing_index
	lea rdx, [rsi+1]
	jmp 2f
1:	inc rdx
2:	add eax, [rdi+4*rsi]
	mov rsi, rdx
	cmp rdx, rcx
	jne 1b
	ret

# Neither a getter of the limit nor a test of each element makes a counted loop a wait.
function with_harmless_calls
	xor ecx, ecx
1:	mov edi, [r8+rcx*4]
	call is_odd
	test eax, eax
	jne 2f
	call limit
	cmp ecx, eax
	jge 2f
	add r9d, [r8+rcx*4+4]
	inc rcx
	cmp rcx, 100
	jne 1b
2:	ret

function is_odd
	mov eax, edi
	and eax, 1
	ret

function limit
	mov eax, [r10]
	ret
