// Package e2e tests the built commands as a user runs them, over real sockets.
package e2e
