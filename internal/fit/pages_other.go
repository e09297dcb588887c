//go:build !linux

package fit

func preferHugePages([]float32) {}
