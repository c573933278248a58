// Calls each of its functions a known number of times.
package main

import "runtime"

type Box[T any] struct{ content T }

//go:noinline
func (box *Box[T]) Open() T { return box.content }

//go:noinline
func same[T any](value T) T { return value }

// Its frame is larger than a new goroutine's stack.
//
//go:noinline
func roomy(index int) int {
	var numbers [8000]int
	numbers[index] = same(index)
	return numbers[index/2]
}

func caller(index int, done chan int) { done <- roomy(index) }

func main() {
	done := make(chan int)
	for i := 0; i < 20; i++ {
		go caller(i, done)
		<-done
	}
	same("text")
	(&Box[int]{}).Open()
	(&Box[string]{}).Open()
	runtime.GC()
}
