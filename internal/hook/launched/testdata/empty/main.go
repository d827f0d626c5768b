// Command empty is the yardstick for the hook's start-up time.
package main

func main() {}
