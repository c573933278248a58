// Spins three calls below main.
package main

import "fmt"

//go:noinline
func inner(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += step(i)
	}
	return sum
}

//go:noinline
func step(i int) int {
	return i % 7
}

//go:noinline
func outer() int {
	return inner(200_000_000) + 1
}

func main() {
	fmt.Println(outer())
}
