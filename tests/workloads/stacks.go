// stacks MILLISECONDS [TURNS]: leaves without frames, the collector, the scheduler and the vDSO.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var sink int
var leafTurns = 200000

//go:noinline
func leaf(turns int) (sum int) {
	for i := 0; i < turns; i++ {
		sum += i ^ sum
	}
	return sum
}

func inlined(turns int) int {
	return leaf(turns) + 1
}

//go:noinline
func middle() {
	sink += inlined(leafTurns)
}

//go:noinline
func grow(depth int) int {
	var frame [64]int
	if depth > 0 {
		frame[depth%64] = grow(depth - 1)
	}
	return frame[sink&63]
}

//go:noinline
func allocate() (kept [][]*int) {
	for i := 0; i < 100; i++ {
		kept = append(kept, make([]*int, 50*i))
	}
	return kept
}

//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		sink += time.Now().Nanosecond()
	}
}

func work(done *sync.WaitGroup) {
	middle()
	runtime.Gosched()
	grow(100)
	allocate()
	readClock()
	done.Done()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	if len(os.Args) > 2 {
		leafTurns, _ = strconv.Atoi(os.Args[2])
	}
	for cpuTime() < time.Duration(milliseconds)*time.Millisecond {
		var done sync.WaitGroup
		for i := 0; i < 4; i++ {
			done.Add(1)
			go work(&done)
		}
		done.Wait()
	}
}
