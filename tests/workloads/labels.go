// Spins under known pprof labels, each time in a function that is named after them.
package main

import (
	"context"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
)

var sink int

// No real service is so small that the recorder would not look into it.
var ballast = [1 << 20]byte{1}

func mix(a, b int) int { return (a*31 + b) ^ (a >> 3) }

func step(s, i int) int { return mix(s, i) + mix(i, s) }

//go:noinline
func spin(turns int) {
	s := 0
	for i := 0; i < turns*1000000; i++ {
		s = step(s, i)
	}
	sink = s + int(ballast[s&1])
}

//go:noinline
func unlabelled() { spin(40) }

//go:noinline
func acme(context.Context) { spin(80) }

//go:noinline
func nested(context.Context) { spin(40) }

//go:noinline
func inherited(done *sync.WaitGroup) { spin(40); done.Done() }

//go:noinline
func tooLong(context.Context) { spin(20) }

//go:noinline
func even(context.Context) { spin(1) }

//go:noinline
func odd(context.Context) { spin(1) }

func main() {
	root := context.Background()
	unlabelled()
	pprof.Do(root, pprof.Labels("tenant", "acme"), acme)
	pprof.Do(root, pprof.Labels("tenant", "größe", "pid", "mine"), func(outer context.Context) {
		var done sync.WaitGroup
		done.Add(1)
		go inherited(&done)
		pprof.Do(outer, pprof.Labels("route", "/a b=c"), nested)
		done.Wait()
	})
	pprof.Do(root, pprof.Labels("tenant", "long", "query", strings.Repeat("x", 999)), tooLong)
	// The collector frees each set, and a later one takes its address.
	for i := 0; i < 40; i++ {
		pprof.Do(root, pprof.Labels("turn", strconv.Itoa(100+i)),
			[]func(context.Context){even, odd}[i%2])
		runtime.GC()
	}
}
