// A hot call through an interface that nearly always meets one type, whose method is too large for
// the compiler to inline unless a profile says that it is hot. The argument is the number of rounds.
package main

import (
	"os"
	"strconv"
)

type shape interface {
	area(scale uint64) uint64
}

type square struct{ side uint64 }
type circle struct{ radius uint64 }

func (s *square) area(scale uint64) uint64 {
	sum := s.side * scale
	sum ^= sum>>13 + scale*3 + sum<<5 + scale>>2
	sum ^= sum>>17 + scale*5 + sum<<7 + scale>>3
	sum ^= sum>>19 + scale*7 + sum<<9 + scale>>4
	sum ^= sum>>23 + scale*9 + sum<<11 + scale>>5
	sum ^= sum>>29 + scale*11 + sum<<13 + scale>>6
	return sum
}

func (c *circle) area(scale uint64) uint64 {
	return 3 * c.radius * c.radius * scale
}

//go:noinline
func total(shapes []shape) (sum uint64) {
	for i := 0; i < 500000; i++ {
		sum += shapes[i%len(shapes)].area(sum)
	}
	return sum
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	shapes := []shape{&circle{2}}
	for side := uint64(1); side < 64; side++ {
		shapes = append(shapes, &square{side})
	}
	var sum uint64
	for ; rounds > 0; rounds-- {
		sum += total(shapes)
	}
	println(sum)
}
