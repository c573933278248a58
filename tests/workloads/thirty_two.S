/* A 32-bit program that needs no 32-bit libc. */
	.text
	.globl _start
	.type _start, @function
_start:
	call count_down
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
	.size _start, . - _start

	.type count_down, @function
count_down:
	mov $600000000, %ecx
1:	dec %ecx
	jnz 1b
	ret
	.size count_down, . - count_down
