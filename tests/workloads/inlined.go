// Spends its time in calls that are inlined two deep.
package main

var sink int

// No real service is so small that the recorder would not look into it.
var ballast = [1 << 20]byte{1}

func mix(a, b int) int { return (a*31 + b) ^ (a >> 3) }

func step(s, i int) int { return mix(s, i) + mix(i, s) }

//go:noinline
func spin() {
	s := 0
	for i := 0; i < 60000000; i++ {
		s = step(s, i)
	}
	sink = s + int(ballast[s&1])
}

func main() { spin() }
