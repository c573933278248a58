/*
 * Frames as hand-written assembly has them, each modelled on a real library's. Every in_ function
 * calls spin_leaf() for a while, and main() calls each.
 */
	.intel_syntax noprefix

	.macro function name
	.balign 16
	.type \name, @function
\name:
	.endm
	.macro end name
	.size \name, . - \name
	.endm

	function spin_leaf
	.cfi_startproc
	mov edi, 1 << 25
1:	imul esi, esi
	dec edi
	jnz 1b
	ret
	.cfi_endproc
	end spin_leaf

	/* OpenSSL's AES-GCM. */
	function in_cfa_in_rax
	.cfi_startproc
	mov rax, rsp
	.cfi_def_cfa_register rax
	sub rsp, 128
	and rsp, -128
	call spin_leaf
	mov rsp, rax
	.cfi_def_cfa_register rsp
	ret
	.cfi_endproc
	end in_cfa_in_rax

	/* OpenSSL's bn_mul_mont: the CFA is *(rsp + 8 + r9 * 8) + 8. */
	function in_cfa_behind_array
	.cfi_startproc
	mov rax, rsp
	.cfi_def_cfa_register rax
	mov r9d, 5
	sub rsp, 256
	mov [rsp + 8 + r9 * 8], rax
	.cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
	call spin_leaf
	mov rsp, rax
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	end in_cfa_behind_array

	/* libjpeg-turbo, without CFI. */
	function in_popped_sp
	push rbp
	mov rax, rsp
	sub rsp, 4
	and rsp, -32
	mov [rsp], rax
	mov rbp, rsp
	lea rsp, [rbp - 256]
	call spin_leaf
	mov rsp, rbp
	pop rsp
	pop rbp
	ret
	end in_popped_sp

	/* x264, without CFI. */
	function in_sp_kept_in_rcx
	mov rcx, rsp
	and rsp, -32
	sub rsp, 96
	call spin_leaf
	mov rsp, rcx
	ret
	end in_sp_kept_in_rcx

	/* Rust's stacker, on which rustc grows its stack. */
	function in_stack_left_by_bp
	.cfi_startproc
	push rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov rbp, rsp
	.cfi_def_cfa_register rbp
	lea rsp, [rip + other_stack_top]
	call spin_leaf
	leave
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	end in_stack_left_by_bp

	/* OCaml's calls of C that cannot allocate. */
	function in_stack_left_by_bx
	.cfi_startproc
	push rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov rbx, rsp
	.cfi_def_cfa_register rbx
	lea rsp, [rip + other_stack_top]
	call spin_leaf
	mov rsp, rbx
	.cfi_def_cfa_register rsp
	pop rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	end in_stack_left_by_bx

	/* OCaml's caml_runstack: the CFA is *(*(rsp + 8) + 0) + 8. */
	function in_stack_left_by_link
	.cfi_startproc
	.cfi_signal_frame
	lea rax, [rip + other_stack_top - 16]
	mov [rax], rsp
	mov [rax + 8], rax
	mov rsp, rax
	.cfi_escape 0x0f, 8, 0x77, 8, 0x06, 0x23, 0, 0x06, 0x23, 8
	call spin_leaf
	mov rsp, [rsp]
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	end in_stack_left_by_link

	.globl main
	function main
	.cfi_startproc
	push rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	call in_cfa_in_rax
	call in_cfa_behind_array
	call in_popped_sp
	call in_sp_kept_in_rcx
	call in_stack_left_by_bp
	call in_stack_left_by_bx
	call in_stack_left_by_link
	xor eax, eax
	pop rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	end main

	.bss
	.balign 16
	.skip 65536
other_stack_top:

	.section .note.GNU-stack, "", @progbits
