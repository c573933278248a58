// keeps() holds 20 MB in small objects, and frees() touches and frees 400 MB.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

const mb = 1 << 20

type link struct {
	next    *link
	payload [120]byte
}

var (
	chain  *link
	buffer []byte
)

//go:noinline
func keeps() {
	for i := 0; i < 20*mb/128; i++ {
		chain = &link{next: chain}
	}
}

//go:noinline
func frees() {
	buffer = make([]byte, 40*mb)
	for i := 0; i < len(buffer); i += os.Getpagesize() {
		buffer[i] = 1
	}
	buffer = nil
}

func main() {
	// First, since the runtime can keep free pages that lie between kept ones.
	keeps()
	for i := 0; i < 10; i++ {
		frees()
		// Left alone, the runtime gives memory back over minutes, and reuses it meanwhile.
		debug.FreeOSMemory()
	}

	var kilobytes int
	counts, _ := os.ReadFile("/proc/self/smaps_rollup")
	_, rest, _ := strings.Cut(string(counts), "Rss:")
	fmt.Sscan(rest, &kilobytes)
	fmt.Println(kilobytes * 1024)
}
