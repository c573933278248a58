// stacks_cgo MILLISECONDS: Go calls C, which calls back into Go, which outgrows its stack.
package main

/*
#include <time.h>

void callback(void);

__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

__attribute__((noinline, weak)) void c_middle(void)
{
	c_leaf();
	callback();
	c_leaf();
	__asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"strconv"
)

var sink int

//go:noinline
func leaf() (sum int) {
	for i := 0; i < 200000; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func outgrow() int {
	var frame [8000]int
	frame[sink&63] = leaf()
	return frame[sink&31]
}

//export callback
func callback() {
	sink += outgrow()
}

func callC(done chan bool) {
	C.c_middle()
	done <- true
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	done := make(chan bool)
	for int(C.clock()) < milliseconds*1000 {
		go callC(done)
		<-done
	}
}
