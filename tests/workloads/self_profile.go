// Writes one of the Go runtime's own profiles: self_profile cpu|allocs|goroutine FILE [DEBUG].
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
)

var kept [][]byte

func inlined(value int) int {
	return value*value%7 + value/3
}

//go:noinline
func burn(context.Context) {
	var usage syscall.Rusage
	for sum := 0; usage.Utime.Nano() < 300e6; syscall.Getrusage(syscall.RUSAGE_SELF, &usage) {
		for i := 0; i < 1e6; i++ {
			sum += inlined(i)
		}
		kept = append(kept, make([]byte, 1000+sum%2))
	}
}

func main() {
	runtime.MemProfileRate = 1
	out, err := os.Create(os.Args[2])
	if err != nil {
		panic(err)
	}
	if os.Args[1] == "cpu" {
		pprof.StartCPUProfile(out)
		defer pprof.StopCPUProfile()
	} else {
		debug := 0
		if len(os.Args) > 3 {
			debug, _ = strconv.Atoi(os.Args[3])
		}
		defer pprof.Lookup(os.Args[1]).WriteTo(out, debug)
	}
	pprof.Do(context.Background(), pprof.Labels("job", "burn"), burn)
	runtime.GC()
}
