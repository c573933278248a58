// A function with an inlined call.
package main

import "os"

var sink int

func inner(value int) {
	sink = sink*31 + value // line: inner
}

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		inner(i) // line: spin
	}
}

func main() {
	spin(len(os.Args))
}
