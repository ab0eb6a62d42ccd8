// Adds up numbers on several threads. Given a command, it then becomes that from a second thread.
package main

import (
	"os"
	"runtime"
	"syscall"
)

// This keeps the main thread for main, so that every other goroutine runs on another.
func init() { runtime.LockOSThread() }

func main() {
	parts, sum := make(chan int), 0
	for n := 0; n < 8; n++ {
		go func(n int) { runtime.GC(); parts <- n }(n)
	}
	for n := 0; n < 8; n++ {
		sum += <-parts
	}
	println("sum", sum)
	if len(os.Args) > 1 {
		go func() { panic(syscall.Exec(os.Args[1], os.Args[1:], nil)) }()
		<-parts
	}
}
